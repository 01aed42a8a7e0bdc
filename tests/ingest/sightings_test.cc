// What logs say beside their counters: outcomes, local marks, names and alerts.
#include "tests/ingest/log_files.h"

namespace driftgate {
namespace {

class SightingsTest : public LogFilesTest {
 protected:
  Records ReadText(std::string_view text) { return ReadAll({Write("log", text)}); }

  v1::Outcome OutcomeOf(std::string_view text) {
    EXPECT_THAT(ReadText(text), testing::Not(IsEmpty()));
    return flows_.at(0).outcome;
  }

  static std::vector<std::string> AddressesOf(const NameSighting& name) {
    std::vector<std::string> texts;
    texts.reserve(name.addresses.size());
    for (const IpAddress& address : name.addresses) texts.push_back(address.ToString());
    return texts;
  }
};

TEST_F(SightingsTest, ZeeksHistoryOrElseItsStateGivesTheOutcome) {
  for (const auto& [state, history, outcome] :
       std::vector<std::tuple<std::string, std::string, v1::Outcome>>{
           {"S0", "S", v1::OUTCOME_UNANSWERED},
           {"RSTOS0", "SR", v1::OUTCOME_UNANSWERED},
           {"REJ", "Sr", v1::OUTCOME_REFUSED},
           {"SF", "ShADadFf", v1::OUTCOME_ANSWERED},
           {"RSTO", "ShR", v1::OUTCOME_ANSWERED},
           {"S0", "SAD", v1::OUTCOME_ANSWERED},
           {"SHR", "^hadf", v1::OUTCOME_ANSWERED},
           {"SF", "DadFf", v1::OUTCOME_MIDSTREAM},
           {"OTH", "HR", v1::OUTCOME_MIDSTREAM},
           {"OTH", "C", v1::OUTCOME_UNANSWERED},
           {"S0", "-", v1::OUTCOME_UNANSWERED},
           {"REJ", "Qr", v1::OUTCOME_REFUSED},
           {"REJ", "-", v1::OUTCOME_REFUSED},
           {"S1", "-", v1::OUTCOME_ANSWERED},
           {"OTH", "-", v1::OUTCOME_MIDSTREAM}}) {
    const std::string tsv =
        With(ConnHeader(), {{"resp_ip_bytes", "resp_ip_bytes\tconn_state\thistory"}}) +
        With(ConnRow("a", 0), {{"\n", fmt::format("\t{}\t{}\n", state, history)}});
    const std::string json =
        With(ConnJson("a", 0),
             {{"}", fmt::format(R"(,"conn_state":"{}","history":"{}"}})", state, history)}});
    EXPECT_EQ(OutcomeOf(tsv), outcome) << tsv;
    EXPECT_EQ(OutcomeOf(json), outcome) << json;
  }
}

TEST_F(SightingsTest, SuricatasAndArgussFlagsGiveTheOutcome) {
  for (const auto& [client, server, state, outcome] :
       std::vector<std::tuple<std::string, std::string, std::string, v1::Outcome>>{
           {"02", "00", "S_", v1::OUTCOME_UNANSWERED},
           {"c2", "14", "SEC_RA", v1::OUTCOME_REFUSED},
           {"1b", "1b", "FSPA_FSPA", v1::OUTCOME_ANSWERED},
           {"06", "12", "SR_SA", v1::OUTCOME_ANSWERED},
           {"1b", "00", "FSPA_", v1::OUTCOME_ANSWERED},
           {"00", "00", "PA_PA", v1::OUTCOME_MIDSTREAM}}) {
    const std::string flags =
        fmt::format(R"(,"tcp":{{"tcp_flags_ts":"{}","tcp_flags_tc":"{}"}})", client, server);
    EXPECT_EQ(OutcomeOf(EveFlow(1, 0, flags)), outcome) << flags;
    EXPECT_EQ(OutcomeOf(With(kArgus, {{"Label", "State"}, {"670,5,", "670,5," + state}})), outcome)
        << state;
  }
}

TEST_F(SightingsTest, ArgussWordsAndArrowsGiveTheOutcomeAndTheClient) {
  const std::string log = With(kArgus, {{"Label", "State"}, {"670,5,", "670,5,CON"}});
  EXPECT_EQ(OutcomeOf(log), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(OutcomeOf(With(log, {{"->", "<?>"}})), v1::OUTCOME_MIDSTREAM);
  EXPECT_EQ(OutcomeOf(With(log, {{"9,1926,670,5,CON", "2,134,74,1,RST"}})), v1::OUTCOME_REFUSED);
  EXPECT_EQ(OutcomeOf(With(log, {{"9,1926,670,5,CON", "1,74,74,1,REQ"}})), v1::OUTCOME_UNANSWERED);
  EXPECT_EQ(OutcomeOf(With(log, {{"->", "<-"}})), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(flows_[0].src_port, 443);
  EXPECT_EQ(flows_[0].packets_fwd, 4);
}

TEST_F(SightingsTest, ArgussStatusRecordsOfOneConnectionOpenItOnce) {
  std::string log =
      "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,SrcPkts,DstPkts,"
      "SrcBytes,DstBytes\n";
  for (int64_t time = kLogEpoch; const char* state : {"CON", "CON", "FIN", "CON"}) {
    log += fmt::format("{}.5,4.5,tcp,10.0.0.1,40000,->,10.0.0.2,443,{},5,4,670,1256\n", time += 5,
                       state);
  }
  ReadText(log);
  std::vector<v1::Outcome> outcomes;
  for (const FlowRecord& flow : flows_) outcomes.push_back(flow.outcome);
  EXPECT_THAT(outcomes, ElementsAre(v1::OUTCOME_ANSWERED, v1::OUTCOME_MIDSTREAM,
                                    v1::OUTCOME_MIDSTREAM, v1::OUTCOME_ANSWERED));
}

TEST_F(SightingsTest, ArgussTotalOfPacketsIsSplitAsFarAsTheBytesAllow) {
  const std::string log = With(kArgus, {{"SrcPkts", "sTos"}});
  ASSERT_THAT(ReadText(log), ElementsAre("1", "2"));
  EXPECT_EQ(flows_[0].packets_fwd, 5);
  EXPECT_EQ(flows_[1].packets_bwd, 0);
  ReadText(With(log, {{"9,1926,670", "100,136860,600"}}));
  EXPECT_EQ(flows_[0].packets_fwd, 10);
  EXPECT_EQ(flows_[0].packets_bwd, 90);
}

TEST_F(SightingsTest, ReadsZeeksLocalMarks) {
  ReadText(With(ConnJson("a", 0), {{"}", R"(,"local_orig":true,"local_resp":false})"}}));
  EXPECT_TRUE(flows_.at(0).src_local && !flows_[0].dest_local);
  ReadText(With(ConnHeader(), {{"resp_ip_bytes", "resp_ip_bytes\tlocal_orig\tlocal_resp"}}) +
           With(ConnRow("a", 0), {{"\n", "\t-\tT\n"}}));
  EXPECT_TRUE(!flows_.at(0).src_local && flows_[0].dest_local);
}

TEST_F(SightingsTest, ReadsZeeksNamesAsTsvAndJson) {
  const std::string conn = Write("conn.log", ConnHeader() + ConnRow("a", 10));
  Write("dns.log.gz",
        std::string(kDnsHeader) +
            With(DnsRow("WWW.Example.org", 1), {{"\t10.0.0.2", "\tcdn.example,::1,10.0.0.2"}}) +
            With(DnsRow("\\x01.gone", 2), {{"\t1\t0\t10.0.0.2", "\t16\t3\t-"}}) +
            With(DnsRow("WPAD", 3), {{"\t53\t", "\t137\t"}}) + DnsRow("-", 3));
  const std::string row = R"({"ts":TS,"id.orig_h":"10.0.0.1","id.resp_h":"10.0.0.2",REST})"
                          "\n";
  const auto json = [&](int time, const std::string& rest) {
    return With(row, {{"TS", std::to_string(kLogEpoch + time)}, {"REST", rest}});
  };
  Write("ssl.log", json(4, R"("cipher":"x")") + json(4, R"("server_name":"tls.example")"));
  Write("http.log", json(5, R"("host":"web.example:8080","uri":"/")") +
                        json(6, R"("host":"10.0.0.2","uri":"/")") +
                        json(7, R"("query":"json.example","answers":["x","10.0.0.9"],"rcode":0)"));
  ASSERT_THAT(ReadAll({conn}), ElementsAre("www.example.org", "?.gone", "tls.example",
                                           "web.example", "json.example", "a"));
  EXPECT_THAT(AddressesOf(names_[0]), ElementsAre("::1", "10.0.0.2"));
  EXPECT_EQ(names_[0].resolver.ToString(), "10.0.0.53");
  EXPECT_TRUE(names_[1].no_such_name && names_[1].query_type == 16);
  EXPECT_EQ(names_[2].source, v1::NAME_SOURCE_TLS);
  EXPECT_EQ(names_[3].source, v1::NAME_SOURCE_HTTP);
  EXPECT_THAT(AddressesOf(names_[4]), ElementsAre("10.0.0.9"));
  options_.sightings = false;
  EXPECT_THAT(ReadAll({conn}), ElementsAre("a"));
}

TEST_F(SightingsTest, OneOfSuricatasLookupsIsOneSightingInEveryFormat) {
  const auto dns = [](const std::string& body) {
    return EveEvent("dns", 1, 0, "\"dns\":{" + body + "}");
  };
  const std::string query = EveQuery("a.example", 1, 0);
  const std::string question =
      R"("version":3,"id":7,"queries":[{"rrname":"a.example","rrtype":"A"}],)";
  const std::string response = With(
      dns(question + R"("type":"response","answers":[{"rdata":"b.example"},{"rdata":"10.0.0.2"}])"),
      {{"src_", "dest_"}, {"dest_", "src_"}});
  const std::string one = R"("type":"answer","id":7,"rrname":"b.example","rdata":)";
  for (const std::string& events :
       {query + query + EveAnswer("a.example", 1, 0), EveAnswer("a.example", 1, 0),
        query + dns(R"("version":2,"type":"answer","id":7,"grouped":{"A":["10.0.0.2"]})"),
        dns(question + R"("type":"request")") + response, response,
        query + dns(one + R"("c.example")") + dns(one + R"("10.0.0.2")")}) {
    ASSERT_THAT(ReadText(events + EveFlow(9, 1)), ElementsAre("a.example", "9")) << events;
    EXPECT_THAT(AddressesOf(names_[0]), ElementsAre("10.0.0.2")) << events;
    EXPECT_EQ(names_[0].client.ToString(), "10.0.0.1") << events;
    EXPECT_EQ(names_[0].query_type, 1) << events;
  }
}

TEST_F(SightingsTest, AnUnansweredLookupComesWithItsFlowOrInTimeOrAtTheEnd) {
  EXPECT_THAT(ReadText(EveQuery("a", 1, 0) + EveQuery("b", 2, 0) + EveFlow(2, 1) + EveFlow(3, 1) +
                       EveQuery("c", 4, 60) + EveFlow(5, 61)),
              ElementsAre("b", "2", "3", "a", "5", "c"));
}

TEST_F(SightingsTest, ReadsSuricatasServerNamesAndAlerts) {
  ASSERT_THAT(
      ReadText(EveEvent("tls", 1, 0, R"("tls":{"sni":"tls.example"})") +
               EveEvent("http", 1, 0, R"("http":{"hostname":"web.example"})") + EveFlow(1, 1)),
      ElementsAre("tls.example", "web.example", "1"));
  EXPECT_THAT(AddressesOf(names_[0]), ElementsAre("10.0.0.53"));
  ASSERT_OK(
      Read(With(kEveAlert, {{"498}", R"(498,"signature":"A \"B\"","category":"C","severity":2})"}})
               .append(kEve)));
  const auto& alert = std::get<SignatureAlert>(batch_.sightings().at(0).what);
  EXPECT_EQ(std::tie(alert.signature, alert.category, alert.severity),
            std::tuple("A \"B\"", "C", 2));
}

TEST_F(SightingsTest, PairsSuricatasNetflowEventsUnlessItLogsFlowsToo) {
  const auto half = [](int id, int packets, const std::string& flags) {
    return EveEvent("netflow", id, 0,
                    fmt::format(R"("netflow":{{"pkts":{0},"bytes":500,"start":{1},"end":{1}}},)"
                                R"("tcp":{{"tcp_flags":"{2}"}})",
                                packets, kLogEpoch, flags));
  };
  const std::string reply = With(half(1, 3, "14"), {{"src_", "dest_"}, {"dest_", "src_"}});
  ASSERT_THAT(ReadText(half(1, 5, "02") + half(2, 1, "02") + reply), ElementsAre("1", "2"));
  EXPECT_EQ(flows_[0].dest_port, 53);
  EXPECT_EQ(flows_[0].packets_bwd, 3);
  EXPECT_EQ(flows_[0].outcome, v1::OUTCOME_REFUSED);
  EXPECT_EQ(flows_[1].outcome, v1::OUTCOME_UNANSWERED);
  EXPECT_THAT(ReadText(half(1, 5, "02") + reply + EveFlow(1, 0)), ElementsAre("1"));
}

}  // namespace
}  // namespace driftgate

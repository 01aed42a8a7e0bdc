// Flow tables as SIEMs export them and as people edit them.
#include "lib/ingest/tables/times.h"
#include "tests/ingest/reading.h"

namespace driftgate {
namespace {

class SpreadsheetTest : public ReadingTest {
 protected:
  std::string FirstFlow() {
    const FlowRecord& flow = batch_.record(0);
    return fmt::format("{}:{} > {}:{} {} {} {}s {}/{}", flow.src_ip.ToString(),
                       flow.src_port.value_or(0), flow.dest_ip.ToString(),
                       flow.dest_port.value_or(0), flow.proto.value_or(0),
                       FormatTime(flow.start.value_or(Time())),
                       ToSeconds(flow.end.value_or(Time()) - flow.start.value_or(Time())),
                       flow.bytes_fwd.value_or(0), flow.bytes_bwd.value_or(0));
  }

  template <typename Part>
  auto Each(Part part) {
    std::vector<std::decay_t<std::invoke_result_t<Part, const FlowRecord&>>> parts;
    for (size_t row = 0; row < batch_.size(); ++row)
      parts.push_back(std::invoke(part, batch_.record(row)));
    return parts;
  }

  std::vector<std::string> Clocks() {
    return Each([](const FlowRecord& flow) { return FormatTime(*flow.start).substr(11, 5); });
  }
};

TEST_F(SpreadsheetTest, EachToolsExportGivesTheSameFlow) {
  for (const char* table : {
           // Kibana.
           "@timestamp,\"_index\",event.start,event.duration,source.ip,source.port,destination.ip,"
           "destination.port,network.transport.keyword,source.bytes,destination.bytes\n"
           "\"Mar 2, 2026 @ 10:00:00.000\",a,-,\"2,000,000,000\",10.0.0.1,\"40,000\",10.0.0.2,443,"
           "tcp,600,\"1,200\"\n",
           // Splunk.
           "_time,time,source,src,src_port,dest,dest_port,protocol,transport,duration,bytes_in,"
           "bytes_out\n2026-03-02T05:00:00.000-0500,05:00:00,/var/log/fw,10.0.0.1,40000,10.0.0.2,"
           "443,ip,tcp,2,1200,600\n",
           // NFStream, whose bytes include Ethernet's header.
           "src_ip,src_port,dst_ip,dst_port,protocol,bidirectional_first_seen_ms,"
           "bidirectional_last_seen_ms,src2dst_packets,src2dst_bytes,dst2src_packets,"
           "dst2src_bytes\n10.0.0.1,40000,10.0.0.2,443,6,1772445600000,1772445602000,5,670,4,"
           "1256\n",
           // pandas.
           "src_ip,src_port,dest_ip,dest_port,protocol,start,duration,bytes_fwd,bytes_bwd\n"
           "::ffff:10.0.0.1,40000.0,::ffff:10.0.0.2,443.0,6.0,2026-03-02 "
           "10:00:00,2.0,600.0,1200.0\n",
           // A spreadsheet that groups thousands with points.
           "src_ip;src_port;dest_ip;dest_port;proto;start;duration;bytes_fwd;bytes_bwd\n"
           "10.0.0.1;40.000;10.0.0.2;443;TCP.;02.03.2026 10:00:00;2;600;1.200\n",
       }) {
    ASSERT_OK(Read(table)) << table;
    EXPECT_EQ(FirstFlow(),
              "10.0.0.1:40000 > 10.0.0.2:443 6 2026-03-02T10:00:00.000000Z 2s 600/1200")
        << table;
    EXPECT_THAT(warnings(), IsEmpty()) << table;
  }
}

TEST_F(SpreadsheetTest, AnExportWithCountersGivesTheFeaturesOfAMonitorsLog) {
  options_.features = "counters.v1+hosts";
  ASSERT_OK(Read(ZeekLog()));
  const v1::FeatureSchema model = inputs_->schema();
  const auto features = [&] {
    const auto values = batch_.features().numbers.values();
    return std::vector(values.begin(), values.end());
  };
  const std::vector<double> of_log = features();
  const std::string table =
      "_time;src;src_port;dest;dest_port;transport;duration;packets_out;bytes_out;packets_in;bytes_"
      "in;size\n"
      "2024-03-04T10:00:01.25Z;10.0.0.1;40000;10.0.0.2;443;tcp;1,5;5;600;4;1200;2 kB\n"
      "2024-03-04T10:00:02Z;10.0.0.1;8;10.0.0.3;0;icmp;;1;84;;;1 kB\n"
      ";10.0.0.1;8;10.0.0.3;0;icmp;;1;84;;;1 kB\n";
  for (const v1::FeatureSchema* expected :
       {&model, static_cast<const v1::FeatureSchema*>(nullptr)}) {
    ASSERT_OK(Read(table, expected));
    EXPECT_EQ(features(), of_log);
    EXPECT_THAT(skipped(), ElementsAre(Pair("missing_field", 1)));
  }
  EXPECT_THAT(Read(With(table, {{"packets_in", "other"}, {" kB", ""}}), &model),
              FailsWith("the table also needs 'packets_bwd'"));
}

TEST_F(SpreadsheetTest, APointBetweenSemicolonsMayGroupThousands) {
  EXPECT_THAT(Read("x;y\n1.234;5\n"), FailsWith("the point in '1.234' could mark"));
  EXPECT_OK(Read("x;y\n1.234;0.5\n"));
  EXPECT_OK(Read("x,y\n1.234,5\n"));
}

TEST_F(SpreadsheetTest, NoTimeSourcePortIdOrRemarkIsAFeature) {
  ASSERT_OK(Read(
      "size,idle_time,app,dst2src_first_seen_ms,logged_at,date_hour,received,natSrcPort,vlan_id,"
      "_score,src_oui,Analyst Notes,Bemerkung\n"
      "1,30,dns,0,1772445600,10,\"Mar 2, 2026 @ 10:00:00\",4000,7,1,00:00:5e,scan,\n"
      "2,40,tls,0,1772445601,10,\"Mar 2, 2026 @ 10:00:01\",4001,7,1,00:00:5e,,ein Scan\n"));
  EXPECT_THAT(inputs_->schema().numbers(), ElementsAre("idle_time", "size"));
  EXPECT_THAT(inputs_->schema().texts(), ElementsAre("app"));
}

TEST_F(SpreadsheetTest, NorAreTheyUnderRarerNames) {
  std::string table = "size,No.,sp,tcp.srcport,sessionid,Reason,when\n";
  for (int i = 0; i < 8; ++i)
    table += fmt::format("{0},{0},400{0},400{0},7{0},a scan,177244560{0}\n", i);
  ASSERT_OK(Read(table));
  EXPECT_THAT(inputs_->schema().numbers(), ElementsAre("size"));
  EXPECT_THAT(inputs_->schema().texts(), IsEmpty());
}

TEST_F(SpreadsheetTest, AFalsePositiveIsBenign) {
  ASSERT_OK(Read("x,label\n1,False Positive\n2,TP\n3,fp\n4,benign.\n5,benign?\n6,Slowloris\n"));
  EXPECT_THAT(Each(&FlowRecord::label),
              ElementsAre(v1::LABEL_BENIGN, v1::LABEL_ATTACK, v1::LABEL_BENIGN, v1::LABEL_BENIGN,
                          v1::LABEL_UNSPECIFIED, v1::LABEL_ATTACK));
  EXPECT_THAT(inputs_->attack_words().counts(), ElementsAre(Pair("Slowloris", 1)));
}

TEST_F(SpreadsheetTest, StatesFlagsAndActionsGiveTheOutcome) {
  const auto each = ElementsAre(v1::OUTCOME_UNANSWERED, v1::OUTCOME_REFUSED, v1::OUTCOME_ANSWERED,
                                v1::OUTCOME_MIDSTREAM);
  for (const char* table : {
           "x,proto,conn_state\n1,tcp,S0\n1,tcp,REJ\n1,tcp,SF\n1,tcp,OTH\n",
           "proto,in_pkts,out_pkts,tcp_flags\n6,1,0,2\n6,1,1,22\n6,2,1,22\n6,9,9,24\n",
           "proto,in_pkts,out_pkts,flags\n6,1,0,....S.\n6,1,1,.A.RS.\n6,5,4,.AP.SF\n6,9,9,.AP...\n",
           "proto,packets_out,packets_in,tcp_flag,action\n6,1,0,SYN,allowed\n6,1,0,SYN,blocked\n"
           "6,5,4,SYN ACK FIN,allowed\n6,9,9,ACK,allowed\n",
           "protocol,dst2src_packets,src2dst_syn_packets,dst2src_syn_packets,dst2src_rst_packets\n"
           "6,0,1,0,0\n6,1,1,0,1\n6,4,1,1,1\n6,9,0,0,0\n",
       }) {
    ASSERT_OK(Read(table));
    EXPECT_THAT(Each(&FlowRecord::outcome), each) << table;
  }
}

TEST_F(SpreadsheetTest, ATwelveHourClockGoesOnIntoTheAfternoon) {
  const std::string table =
      "time,x\n14/7/2017 11:50,1\n14/7/2017 12:50,1\n14/7/2017 1:00,1\n14/7/2017 12:59,1\n"
      "14/7/2017 4:50,1\n15/7/2017 9:00,1\n";
  ASSERT_OK(Read(table));
  EXPECT_THAT(Clocks(), ElementsAre("11:50", "12:50", "13:00", "12:59", "16:50", "09:00"));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("row 4: the times seem to be from a 12-hour")));

  ASSERT_OK(Read(table + "15/7/2017 13:00,1\n"));
  EXPECT_EQ(Clocks()[2], "01:00");
  ASSERT_OK(Read("time,x\n14/7/2017 12:50,1\n14/7/2017 11:50,1\n14/7/2017 1:00,1\n"));
  EXPECT_EQ(Clocks()[2], "01:00");
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("have no AM or PM")));
}

TEST(Times, ANamedZoneIsHonoured) {
  TimeParser times = TimeParser::Create("auto", "Asia/Tokyo").value();
  for (const char* cell :
       {"2026-06-18 09:20:00 +0000 UTC", "2026-06-18 09:20:00 UTC", "2026-06-18 11:20:00 CEST",
        "2026-06-18 14:50:00 +0530 IST", "2026-06-18 05:20:00 America/New_York",
        "2026-06-18T11:20:00+02:00[Europe/Paris]", "2026-06-18 11:20:00 GMT+2",
        "Thu Jun 18 02:20:00 PDT 2026", "Thu, 18 Jun 2026 09:20:00 GMT", "18/06/2026 5:20 AM EDT",
        "Jun 18, 2026 @ 18:20:00.000", "18-JUN-2026 18:20:00"}) {
    EXPECT_EQ(FormatTime(times.Parse(cell, '.').value().value_or(Time())),
              "2026-06-18T09:20:00.000000Z")
        << cell;
  }
  EXPECT_EQ(times.Parse("2026-06-18 09:20:00 Mars/Olympus", '.').value(), std::nullopt);
  EXPECT_THAT(times.Parse("2026-01-18 03:20:00 CST", '.').status(), FailsWith("csv.timezone"));
  times = TimeParser::Create("auto", "America/Chicago").value();
  EXPECT_EQ(FormatTime(*times.Parse("2026-01-18 03:20:00 CST", '.').value()),
            "2026-01-18T09:20:00.000000Z");
}

}  // namespace
}  // namespace driftgate

#include "lib/capture/name_reader.h"

#include "tests/capture/frames.h"
#include "tests/support/lanes.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

class NameReaderTest : public testing::Test {
 protected:
  // Between the client's port 5000 and `port`, or back if that is negative.
  void Send(uint8_t proto, int port, const std::string& payload) {
    const Endpoint client{*IpAddress::Parse("10.0.0.1"), 5000};
    const Endpoint server{*IpAddress::Parse("10.0.0.2"), static_cast<uint16_t>(std::abs(port))};
    const std::vector<uint8_t> bytes(payload.begin(), payload.end());
    names_.Add({.time = now_,
                .from = port > 0 ? client : server,
                .to = port > 0 ? server : client,
                .proto = proto,
                .tcp_sequence = sent_[port],
                .payload_bytes = static_cast<uint32_t>(bytes.size()),
                .payload = bytes});
    sent_[port] += bytes.size();
  }

  // "name=address,address" for each sighting.
  std::vector<std::string> Found() {
    std::vector<std::string> found;
    while (std::optional<NameSighting> name = names_.Take()) {
      last_ = *name;
      found.push_back(last_.name + "=");
      for (const IpAddress& address : last_.addresses) found.back() += address.ToString();
    }
    return found;
  }

  NameReader names_;
  NameSighting last_;
  Time now_;
  std::map<int, uint32_t> sent_;
};

TEST_F(NameReaderTest, ALookupIsSeenOnceHoweverOftenItIsSentAndAnswered) {
  for (int i = 0; i < 2; ++i) Send(kUdp, 53, DnsQuery(1, "WwW"));
  now_ += std::chrono::seconds(1);
  for (int i = 0; i < 2; ++i) Send(kUdp, -53, DnsAnswer(1, "wWw"));
  names_.Flush();
  EXPECT_THAT(Found(), ElementsAre("www.test=192.0.2.7"));
  EXPECT_EQ(last_.time, Time());
  EXPECT_EQ(last_.client.ToString(), "10.0.0.1");
  EXPECT_EQ(last_.resolver.ToString(), "10.0.0.2");
  EXPECT_EQ(last_.query_type, 1);
}

TEST_F(NameReaderTest, TellsANameThatDoesNotExistFromOneThatIsNeverAnswered) {
  Send(kUdp, 53, DnsQuery(1, "silent"));
  Send(kUdp, -53, DnsQuery(2, "absent", 0x8183));
  EXPECT_THAT(Found(), ElementsAre("absent.test="));
  EXPECT_TRUE(last_.no_such_name);
  names_.AdvanceTo(now_ + NameReader::kWait);
  EXPECT_THAT(Found(), ElementsAre("silent.test="));
  EXPECT_FALSE(last_.no_such_name);
}

TEST_F(NameReaderTest, AFloodOfLookupsLosesNone) {
  for (size_t id = 0; id < NameReader::kMaxLookups + 3; ++id)
    Send(kUdp, 53, DnsQuery(static_cast<int>(id), "a"));
  EXPECT_EQ(Found().size(), 3);
  names_.Flush();
  EXPECT_EQ(Found().size(), NameReader::kMaxLookups);
}

TEST_F(NameReaderTest, ReadsDnsOverTcpWhereverItsSegmentsEnd) {
  const std::string stream = Sized(2, DnsAnswer(1, "a")) + Sized(2, DnsAnswer(2, "b"));
  for (size_t cut = 1; cut < stream.size(); ++cut, now_ += NameReader::kWait) {
    Send(kTcp, -53, stream.substr(0, cut));
    Send(kTcp, -53, stream.substr(cut));
    EXPECT_THAT(Found(), ElementsAre("a.test=192.0.2.7", "b.test=192.0.2.7")) << cut;
  }
}

TEST_F(NameReaderTest, FindsAServerNameAcrossRecordsAndRepeatedSegments) {
  const std::string hello = ClientHello("Shop.test");
  const std::string stream = TlsRecord(hello.substr(0, 100)) + TlsRecord(hello.substr(100));
  Send(kTcp, 8443, stream.substr(0, 1400));
  sent_[8443] = 0;
  Send(kTcp, 8443, stream.substr(0, 1400));
  EXPECT_THAT(Found(), IsEmpty());
  Send(kTcp, 8443, stream.substr(1400));
  EXPECT_THAT(Found(), ElementsAre("shop.test=10.0.0.2"));
  EXPECT_EQ(last_.source, v1::NAME_SOURCE_TLS);
}

TEST_F(NameReaderTest, GivesAConnectionsHostOnceAndOnlyFromAHeader) {
  Send(kTcp, 80, "GET / HTTP/1.1\r\nhOST: a.te");
  Send(kTcp, 80, "st:80\r\n\r\n");
  Send(kTcp, 80, "GET /again HTTP/1.1\r\nHost: a.test\r\n\r\n");
  Send(kTcp, 80, "POST / HTTP/1.0\r\n\r\nHost: body.test\r\n");
  Send(kTcp, 80, "GET / HTTP/1.1\r\nHost: 10.0.0.2\r\n\r\n");
  Send(kTcp, 80, "GET / HTTP/1.1\r\nHost: \x1b[2J\r\n\r\n");
  EXPECT_THAT(Found(), ElementsAre("a.test=10.0.0.2", "?[2j=10.0.0.2"));
}

TEST_F(NameReaderTest, AMessageThatIsCutShortGivesNoPartOfAName) {
  const std::string hello = TlsRecord(ClientHello("a.test"));
  const std::string query = DnsQuery(1, "a");
  for (size_t cut = 0; cut < hello.size(); ++cut, now_ += NameReader::kWait) {
    Send(kTcp, 443, hello.substr(0, cut));
    Send(kUdp, 53, query.substr(0, cut % query.size()));
  }
  names_.Flush();
  EXPECT_THAT(Found(), IsEmpty());
}

TEST(CapturedNames, ComeBeforeTheirFlowsWhateverTheBatchesAndThreads) {
  std::vector<TimedFrame> frames;
  for (int i = 1; i <= 1500; ++i) {
    const Duration at = std::chrono::seconds(i);
    const std::string label = std::to_string(i);
    frames.push_back({at, IpPacket(i, 1000 + i, 53, 0, DnsQuery(i, label))});
    if (i % 3 != 0) frames.push_back({at, IpPacket(i, 53, 1000 + i, 0, DnsAnswer(i, label))});
    frames.push_back({at, IpPacket(i, 1000 + i, 80, kAck | kRst,
                                   "GET / HTTP/1.1\r\nHost: web" + label + "\r\n\r\n")});
  }
  const auto events = [&](size_t limit, Lanes* lanes) {
    ReadReport report;
    const auto source = OpenCapture(ReadingOfText(PcapOf(frames)), FeatureSets().front(),
                                    {.sightings = true, .lanes = lanes}, report);
    return EventsOf(**source, limit);
  };
  const std::vector<std::string> whole = events(SIZE_MAX, nullptr);
  ASSERT_EQ(whole.size(), 4 * 1500);
  EXPECT_LT(std::ranges::find(whole, "web700"), std::ranges::find(whole, "1700>80 1/0"));
  EXPECT_TRUE(events(1, nullptr) == whole);
  BesideLanes(3, [&](Lanes& lanes) { EXPECT_TRUE(events(100, &lanes) == whole); });
}

}  // namespace
}  // namespace driftgate

#include "lib/intel/indicator_reader.h"

#include "lib/intel/assets.h"
#include "lib/intel/indicator_set.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

// Each indicator that is kept, with "url " before the host of a URL.
std::vector<std::string> Kept(std::string_view file, const std::vector<std::string>& home = {}) {
  const IndicatorReading reading = ReadIndicators(file, home).value_or(IndicatorReading());
  std::vector<std::string> kept;
  reading.list.ForEach([&](const internal::Indicator& entry, uint32_t) {
    kept.push_back((entry.of_url() ? "url " : "") + IndicatorText(entry));
  });
  return kept;
}

TEST(IndicatorReaderTest, ReadsValuesAsPeopleWriteThem) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases = {
      {"\xef\xbb\xbf"
       "Evil.EXAMPLE.\r\n\r\nevil.example",
       {"evil.example"}},
      {"a.example\rb.example\r", {"a.example", "b.example"}},
      {"hxxps[://]evil[.]example/", {"evil.example"}},
      {"hxxp://me@evil(dot)example:8080/a,b.example", {"url evil.example"}},
      {"192[.]0[.]2[.]1:443 # seen on good.example", {"192.0.2.1"}},
      {"[2001:DB8::1]:443\n::ffff:192.0.2.2", {"2001:db8::1", "192.0.2.2"}},
      {"; DROP\n192.0.2.77/24 ; SBL1", {"192.0.2.0/24"}},
      {"192.0.2.3 - 192.0.2.7", {"192.0.2.3", "192.0.2.4/30"}},
      {"Start\tEnd\n192.0.2.0\t192.0.2.255\t24\n203.0.113.0 255.255.255.128",
       {"192.0.2.0/24", "203.0.113.0/25"}},
      {"IOCs:\n```\na.example\u00a0\n```", {"a.example"}},
      {"#fields\tindicator\tmeta.source\na.example\t\"x\nb.example\ty", {"a.example", "b.example"}},
      {"127.0.0.1 localhost\n0.0.0.0\ta.example b.example", {"a.example", "b.example"}},
      {"[Adblock Plus]\n||a.example^\n@@||b.example^\nc.example##.ad\n*.d.example",
       {"a.example", "d.example"}},
      {"2024-01-01,domain,\"a.example\",setup.exe,good.example", {"a.example"}},
      {"192.0.2.1, 192.0.2.2,good.example", {"192.0.2.1", "192.0.2.2"}},
      {"Bad hosts\n\nReference;Domain\nhttps://good.example/r;a.example", {"a.example"}},
      {"# \"id\",\"ioc_value\",\"ioc_type\"\n\"1\", \"192.0.2.1:80\", \"ip:port\"", {"192.0.2.1"}},
      {"#fields\tindicator\tindicator_type\tmeta.source\na.example/x\tIntel::URL\tme\n"
       "command.com\tIntel::FILE_NAME\tme",
       {"url a.example"}},
      {"type,value,to_ids\ndomain|ip,a.example|192.0.2.1,1\ndomain,b.example,0\nlink,c.example,1",
       {"a.example", "192.0.2.1"}},
      {R"({"response": [{"Event": {"Attribute": [
           {"type": "ip-dst|port", "value": "192.0.2.1|80", "to_ids": true},
           {"type": "domain", "value": "b.example", "to_ids": false}],
           "Object": [{"Attribute": [{"type": "hostname", "value": "c.example", "to_ids": "1"}]}]}}]})",
       {"192.0.2.1", "c.example"}},
      {R"json({"type": "bundle", "objects": [
           {"type": "indicator", "pattern":
            "[ipv4-addr:value='192.0.2.1' OR domain-name:value IN ('a.example', 'b.example')]"},
           {"type": "indicator", "pattern": "[ipv4-addr:value != '192.0.2.2']"},
           {"type": "indicator", "pattern": "[file:name = 'x'] AND [url:value = 'c.example']"},
           {"type": "indicator", "revoked": true, "pattern": "[ipv4-addr:value = '192.0.2.3']"},
           {"type": "ipv4-addr", "id": "ipv4-addr--1", "value": "192.0.2.4"}]})json",
       {"192.0.2.1", "a.example", "b.example"}},
  };
  for (const auto& [file, kept] : cases) EXPECT_EQ(Kept(file), kept) << file;
}

TEST(IndicatorReaderTest, NamesWhatIsWrongOrWouldFloodAndKeepsTheRest) {
  for (const char* line :
       {"0.0.0.0/0", "::/0", "8.0.0.0/8", "0.0.0.0", "224.0.0.251", "com", "co.uk", "*.github.io",
        "https://github.com/a/b", "198.51.100.5", "198.51.0.0/16", "10.1.0.0/16", "192.0.2.1/33",
        "192.0.2.256,good.example", "1.0.0.0-9.0.0.0", "bücher.example", "two words"}) {
    const IndicatorReading reading =
        ReadIndicators(fmt::format("a.example\n{}\nb.example", line), {"198.51.100.0/24"}).value();
    EXPECT_EQ(reading.list.size(), 2) << line;
    EXPECT_THAT(reading.problems, ElementsAre(testing::StartsWith("line 2: "))) << line;
  }
  EXPECT_THAT(ReadIndicators("192.168.1.1", {}), FailsWith("home network"));
  EXPECT_THAT(ReadIndicators("<html>", {}), FailsWith("web page"));
  EXPECT_THAT(ReadIndicators(R"({"objects": [)", {}), FailsWith("cut short"));
}

TEST(IndicatorSetTest, FindsTheNarrowestThatHasNotExpired) {
  const Indicators list = ReadIndicators(
                              "indicator,expires\n192.0.2.1,2030-01-01\n192.0.0.0/16,\n"
                              "2001:db8::/32\na.example\nb.example/x\n",
                              {})
                              ->list;
  const IndicatorSet set(std::vector{Indicators::Unpack(list.Pack()).value()});
  const auto find = [&](const auto& what, int years = 0) {
    const auto match = set.Find(what, Time(std::chrono::years(years)));
    return match ? IndicatorText(match->indicator) : "";
  };
  const auto address = [](const char* text) { return IpAddress::Parse(text).value(); };
  EXPECT_EQ(find(address("192.0.2.1"), 59), "192.0.2.1");
  EXPECT_EQ(find(address("192.0.2.1"), 61), "192.0.0.0/16");
  EXPECT_EQ(find(address("192.0.255.255")), "192.0.0.0/16");
  EXPECT_EQ(find(address("192.1.0.0")), "");
  EXPECT_EQ(find(address("2001:db8:1::1")), "2001:db8::/32");
  EXPECT_EQ(find("x.y.a.example"), "a.example");
  EXPECT_EQ(find("aa.example"), "");
  EXPECT_EQ(find("b.example"), "b.example");
  EXPECT_EQ(find("www.b.example"), "");
}

TEST(AssetsTest, TakesTheNarrowestNameAndEveryRole) {
  std::vector<std::string> warnings;
  const Assets assets =
      Assets::Parse(
          "Name,IP,Roles\nIT,10.0.8.0/24,admin\nns,10.0.8.2/24,\"DNS server, printer\"\n"
          "pc,10.0.9.1,admin assistant\nscan,10.0.9.2,scaner\n",
          warnings)
          .value();
  const auto address = [](const char* text) { return IpAddress::Parse(text).value(); };
  EXPECT_EQ(assets.NameOf(address("10.0.8.2")), "ns");
  EXPECT_EQ(assets.NameOf(address("10.0.8.3")), "IT");
  EXPECT_TRUE(assets.HasRole(address("10.0.8.2"), HostRole::kAdmin));
  EXPECT_TRUE(assets.HasRole(address("10.0.8.2"), HostRole::kResolver));
  EXPECT_FALSE(assets.HasRole(address("10.0.8.3"), HostRole::kResolver));
  EXPECT_FALSE(assets.HasRole(address("10.0.9.1"), HostRole::kAdmin));
  EXPECT_THAT(warnings, ElementsAre(testing::_, testing::HasSubstr("did you mean 'scanner'")));
  EXPECT_THAT(Assets::Parse("10.0.0.1,a,b", warnings), FailsWith("needs a header"));
}

}  // namespace
}  // namespace driftgate

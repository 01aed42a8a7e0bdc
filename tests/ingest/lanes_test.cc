// Logs read by several lanes, and Zeek's plain rows, beside one general parser.
#include "tests/support/lanes.h"
#include <fmt/format.h>

#include "lib/flow/record_json.h"
#include "lib/ingest/lines.h"
#include "tests/ingest/reading.h"
#include "tests/support/mutation.h"

namespace driftgate {
namespace {

class LogTwins : public ReadingTest {
 protected:
  // All that a caller learns from the log.
  std::vector<std::string> Told(const std::string& log) {
    options_.sightings = true;
    std::vector<std::string> told = {MessageOf(Read(log))};
    for (size_t row = 0; row < batch_.size(); ++row) {
      const FlowRecord& flow = batch_.record(row);
      AppendRecordJson(flow, told.emplace_back());
      told.back() += fmt::format(" {} {} {} {} {} {}", static_cast<int>(flow.outcome),
                                 flow.src_local, flow.dest_local, static_cast<int>(flow.label),
                                 flow.family, fmt::join(batch_.numbers(row), " "));
    }
    told.push_back(std::to_string(batch_.sightings().size()));
    for (const ReasonCounts* counts :
         {&inputs_->report().skipped, &inputs_->report().adjusted, &inputs_->attack_words()}) {
      for (const auto& [reason, count] : counts->counts())
        told.push_back(fmt::format("{} {}", reason, count));
    }
    told.insert(told.end(), warnings().begin(), warnings().end());
    inputs_.reset();
    return told;
  }

  void ExpectSameOnAnyLanes(const std::string& log) {
    const std::vector<std::string> alone = Told(log);
    EXPECT_GT(alone.size(), 1000);
    for (const int count : {2, 8}) {
      BesideLanes(count, [&](Lanes& lanes) {
        options_.lanes = &lanes;
        EXPECT_TRUE(Told(log) == alone) << count;
        options_.lanes = nullptr;
      });
    }
  }

  // Many blocks of `lines`, of which one copy in ten is damaged.
  std::string Repeated(std::string_view lines) {
    std::string text(lines);
    while (text.size() < 600'000) {
      const size_t edits = text.size() > 2000 && random_.Below(10) == 0 ? 3 : 0;
      text += Mutated(std::string(lines), {"09.-\t\r\n\"#,\0", 11}, edits, random_);
    }
    return text;
  }

  Random random_{1, "logs"};
};

TEST_F(LogTwins, LanesReadZeeksTsvAlikeThoughItsColumnsChange) {
  const std::string swapped =
      With(kZeekHeader, {{"orig_pkts", "resp_pkts"}, {"resp_pkts", "orig_pkts"}});
  ExpectSameOnAnyLanes(std::string(kZeekHeader) + Repeated(kZeekRows) + "\n" + swapped +
                       Repeated(kZeekRows));
}

TEST_F(LogTwins, LanesReadZeeksJsonAlike) { ExpectSameOnAnyLanes(Repeated(kZeekJson)); }

TEST_F(LogTwins, LanesReadEveAlike) {
  ExpectSameOnAnyLanes(Repeated(std::string(kEve).append(kEveAlert)));
}

TEST_F(LogTwins, LanesRefuseTheSameLineAsTooLong) {
  ExpectSameOnAnyLanes(Repeated(kZeekJson) + std::string(kMaxLogLineBytes + 1, 'x') + "\n");
}

// A space in a column that is not read keeps a row from being plain.
TEST_F(LogTwins, APlainRowReadsAsAnyOther) {
  const std::string header =
      With(kZeekHeader,
           {{"resp_ip_bytes", "resp_ip_bytes\tconn_state\thistory\tlocal_orig\tlabel\tnote"}});
  std::string plain = header;
  std::string other = header;
  for (int i = 0; i < 20'000; ++i) {
    const std::string row = Mutated(
        i % 2 == 0
            ? "1709546401.250000\tC1\t10.0.25.1\t4000\t192.0.2.255\t443\ttcp\t1.500000\t5\t600"
              "\t4\t123456789\tSF\tShADadFf\tT\tBenign"
            : "1709546402.000001\tC2\t2001:db8::1\t6553\tfe80::2\t53\tudp\t-\t1\t84\t0\t0\tS0"
              "\t-\tF\t-",
        "0125699.-:e", i == 0 ? 0 : 2, random_);
    plain += row + "\ta-b\n";
    other += row + "\ta b\n";
  }
  const std::vector<std::string> told = Told(plain);
  EXPECT_GT(told.size(), 10'000);
  EXPECT_TRUE(Told(other) == told);
}

}  // namespace
}  // namespace driftgate

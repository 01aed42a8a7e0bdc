// Synthetic rows of Zeek's and Suricata's logs, and a fixture that writes, reads and follows them.
#pragma once

#include <filesystem>
#include <fstream>

#include "lib/ingest/byte_sink.h"
#include "lib/ingest/follow/follow.h"
#include "tests/ingest/reading.h"

namespace driftgate {

// Times are in seconds after this.
inline constexpr int64_t kLogEpoch = 1'772'445'600;

inline std::string ConnHeader(std::string_view path = "conn") {
  return With(kZeekHeader, {{"\tconn\n", fmt::format("\t{}\n", path)}});
}

inline std::string ConnRow(std::string_view uid, int start, int seconds = 1, int packets = 5) {
  return fmt::format("{}.0\t{}\t10.0.0.1\t40000\t10.0.0.2\t443\ttcp\t{}\t{}\t{}\t4\t1200\n",
                     kLogEpoch + start, uid, seconds, packets, 100 * packets);
}

inline std::string ConnJson(std::string_view uid, int start) {
  return With(kZeekJson.substr(0, kZeekJson.find('\n') + 1),
              {{"1709546401.25", std::to_string(kLogEpoch + start)},
               {"C1", std::string(uid)},
               {"1.5", "1"},
               {":600", ":500"}});
}

inline constexpr std::string_view kDnsHeader =
    "#path\tdns\n#fields\tts\tid.orig_h\tid.resp_h\tid.resp_p\tquery\tqtype\trcode\tanswers\n";

inline std::string DnsRow(std::string_view name, int time) {
  return fmt::format("{}.0\t10.0.0.1\t10.0.0.53\t53\t{}\t1\t0\t10.0.0.2\n", kLogEpoch + time, name);
}

// `rest` is the JSON of the event's own part.
inline std::string EveEvent(std::string_view type, int flow_id, int time, std::string_view rest) {
  return fmt::format(
      R"({{"timestamp":"{}","flow_id":{},"event_type":"{}","src_ip":"10.0.0.1","src_port":40000,)"
      R"("dest_ip":"10.0.0.53","dest_port":53,"proto":"TCP",{}}})"
      "\n",
      FormatTime(Time(std::chrono::seconds(kLogEpoch + time))), flow_id, type, rest);
}

inline std::string EveFlow(int flow_id, int time, std::string_view more = "") {
  return EveEvent(
      "flow", flow_id, time,
      fmt::format(R"("flow":{{"pkts_toserver":2,"pkts_toclient":1,"bytes_toserver":200,)"
                  R"("bytes_toclient":100,"start":{0},"end":{0}}}{1})",
                  kLogEpoch + time, more));
}

inline std::string EveQuery(std::string_view name, int flow_id, int time) {
  return EveEvent(
      "dns", flow_id, time,
      fmt::format(R"("dns":{{"type":"query","id":7,"rrname":"{}","rrtype":"A"}})", name));
}

inline std::string EveAnswer(std::string_view name, int flow_id, int time) {
  return EveEvent("dns", flow_id, time,
                  fmt::format(R"("dns":{{"version":2,"type":"answer","id":7,"rrname":"{}",)"
                              R"("rrtype":"A","answers":[{{"rdata":"10.0.0.2"}}]}})",
                              name));
}

class LogFilesTest : public ReadingTest {
 protected:
  using Records = std::vector<std::string>;

  LogFilesTest() { options_.sightings = true; }

  // Compressed if its name says so.
  std::string Write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(scratch_.Path(name)).parent_path());
    const auto sink = ByteSink::Create(scratch_.Path(name)).value();
    if (!text.empty()) sink->Write(text);
    EXPECT_OK(sink->Commit());
    return scratch_.Path(name);
  }
  std::string Text(const std::string& name) const {
    return ReadFile(scratch_.Path(name), 1 << 26).value();
  }
  void Append(const std::string& name, std::string_view text) const {
    std::ofstream(scratch_.Path(name), std::ios::app) << text;
  }
  void Remove(const std::string& name) const { std::filesystem::remove(scratch_.Path(name)); }

  // Adds each flow's id and each name, or "alert", in their order.
  void Describe(Records& records) {
    auto sighting = batch_.sightings().begin();
    for (size_t row = 0; row <= batch_.size(); ++row) {
      for (; sighting != batch_.sightings().end() && sighting->before_row == row; ++sighting) {
        const auto* name = std::get_if<NameSighting>(&sighting->what);
        records.push_back(name != nullptr ? name->name : "alert");
        if (name != nullptr) names_.push_back(*name);
      }
      if (row == batch_.size()) break;
      records.push_back(batch_.record(row).source_id);
      flows_.push_back(batch_.record(row));
    }
  }

  // All that the paths give, and then any error.
  Records ReadAll(const std::vector<std::string>& paths) {
    flows_.clear();
    names_.clear();
    auto opened = Inputs::Open(paths, options_);
    if (!opened.ok()) return {MessageOf(opened.status())};
    inputs_ = *std::move(opened);
    Records records;
    for (;;) {
      batch_.Reset(inputs_->schema());
      const absl::Status status = inputs_->Read(batch_, 100);
      Describe(records);
      if (!status.ok()) records.push_back(MessageOf(status));
      if (!status.ok() || batch_.blank()) return records;
    }
  }
  Records ReadFolder() { return ReadAll({scratch_.Path("")}); }

  // Starts a follower or, if there is one, starts another from its checkpoint.
  void Start(const std::string& name = "") {
    const std::string checkpoint = source_ ? source_->Checkpoint() : "";
    source_ = Follow(scratch_.Path(name), options_, schema_, checkpoint, report_).value();
  }

  // What one poll gives, a second after the last, and then any error.
  Records Poll(size_t limit = 1000) {
    batch_.Reset(schema_);
    const absl::Status status = source_->Poll(batch_, limit, {}, now_ += std::chrono::seconds(1));
    Records records;
    Describe(records);
    if (!status.ok()) records.push_back(MessageOf(status));
    return records;
  }

  std::vector<FlowRecord> flows_;
  std::vector<NameSighting> names_;
  v1::FeatureSchema schema_ = FindFeatureSet("counters.v1").value()->Schema();
  ReadReport report_;
  std::unique_ptr<LiveSource> source_;
  Time now_;
};

}  // namespace driftgate

// driftgate_history_bench NEW_FOLDER [HOSTS [DAYS]]
// Measures what the history costs ingest, then fills one in the folder and times searches of it.
// Times are those of the processor, so that other work on the machine hardly changes them.
#include <algorithm>
#include <ctime>
#include <filesystem>

#include <absl/strings/numbers.h>

#include "lib/base/random.h"
#include "lib/history/activity_search.h"
#include "lib/history/history_format.h"
#include "lib/history/history_table.h"
#include "lib/history/outbox.h"
#include "lib/sensor/sensor.h"
#include "lib/store/store.h"

namespace driftgate {
namespace {

using std::chrono::days;
using std::chrono::hours;

constexpr Time kFirstDay = *FromEpochSeconds(1'767'571'200);
// Each day a host uses some services around the clock, some of its 100 usual sites, and some new
// ones. It visits a site in two hours.
constexpr int kServices = 3;
constexpr int kUsualSites = 100;
constexpr int kUsualADay = 20;
constexpr int kNewADay = 2;

double CpuSeconds(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void Must(const absl::Status& status) { Require(status.ok(), MessageOf(status).c_str()); }

IpAddress Address(uint8_t first, uint64_t number) {
  const auto byte = [&](unsigned shift) { return static_cast<uint8_t>(number >> shift); };
  return IpAddress(std::array{first, byte(16), byte(8), byte(0)});
}

// Every host has the first 10 sites, which lie under one domain.
uint64_t UsualSite(uint64_t host, uint64_t which) {
  return which < 10 ? which : 10 + Mix(host * kUsualSites + which) % 20'000;
}

void AddDayOfHost(int host, int day, std::vector<HourSummary>& summaries) {
  const auto add = [&](uint64_t site, uint16_t port, int first_hour, int hour_count) {
    HourSummary summary{.activity = Mix(Mix(Mix(host) + site) + port),
                        .host = Address(10, host),
                        .peer = Address(port == 443 ? 198 : 172, site),
                        .port = port,
                        .proto = kTcp};
    if (port == 443)
      summary.name = fmt::format(fmt::runtime(site < 10 ? "s{}.cloud.test" : "www.s{}.test"), site);
    for (int hour = first_hour; hour < first_hour + hour_count; ++hour) {
      const auto noise = static_cast<int64_t>(Mix(summary.activity + day * 24 + hour) >> 34);
      const Time start = kFirstDay + days(day) + hours(hour) + Duration(noise);
      const int64_t flows = 1 + noise % 40;
      summary.counts = {flows, 0, flows * 1500, flows * 40'000, start, start + Duration(noise)};
      summaries.push_back(summary);
    }
  };
  for (int service = 0; service < kServices; ++service) add(service, 53 + service, 0, 24);
  for (int i = 0; i < kUsualADay; ++i)
    add(UsualSite(host, (day + i * 5) % kUsualSites), 443, 8 + i % 8, 2);
  for (int i = 0; i < kNewADay; ++i)
    add(100'000 + Mix(Mix(host) + day * kNewADay + i) % 1'000'000, 443, 9 + i, 2);
}

void AddToHistory(Store& store, std::vector<HourSummary> summaries, GrowthLimit& limit) {
  Must(store.Transact([&](HistoryTable& history) {
    history.Add(std::move(summaries), limit, kFirstDay);
    return absl::OkStatus();
  }));
}

void Fill(Store& store, const std::string& path, int hosts, int day_count) {
  GrowthLimit limit;
  size_t count = 0;
  const double seconds = CpuSeconds([&] {
    for (int day = 0; day < day_count; ++day) {
      std::vector<HourSummary> summaries;
      for (int host = 0; host < hosts; ++host) AddDayOfHost(host, day, summaries);
      count += summaries.size();
      AddToHistory(store, std::move(summaries), limit);
    }
  });
  const auto bytes = static_cast<double>(Store::BytesOnDisk(path));
  fmt::print("{} hourly summaries in {:.0f} s: {:.0f} MB, {:.1f} kB for a host and a day\n", count,
             seconds, bytes / 1e6, bytes / 1e3 / hosts / day_count);
}

// The median of three runs.
double Milliseconds(const Store& store,
                    const std::function<absl::Status(const ActivitySearch&)>& search) {
  std::array<double, 3> runs{};
  for (double& run : runs) run = CpuSeconds([&] { Must(store.Read(search)); });
  std::ranges::sort(runs);
  return 1000 * runs[1];
}

void TimeSearches(const Store& store, int day_count) {
  const std::vector<std::array<std::string, 4>> searches = {
      {"a host", "10.0.0.7", "", ""},
      {"a peer of a few hosts", "", Address(198, UsualSite(7, 50)).ToString(), ""},
      {"a peer of all hosts", "", "172.0.0.0", ""},
      {"a name of a few hosts", "", "", fmt::format("s{}.test", UsualSite(7, 50))},
      {"a domain of all hosts", "", "", "cloud.test"}};
  fmt::print("{:24}{:>10}{:>10}{:>14}{:>10}\n", "ms for 100 rows", "all days", "30 days",
             "30, by bytes", "hours");
  for (const auto& [title, host, peer, name] : searches) {
    v1::ListActivitiesRequest request;
    v1::ListActivityHoursRequest by_hour;
    request.set_host(*by_hour.mutable_host() = host);
    request.set_peer(*by_hour.mutable_peer() = peer);
    request.set_name(*by_hour.mutable_name() = name);
    const auto list = [&](const ActivitySearch& search) {
      return search.List(request, 100).status();
    };
    const double all = Milliseconds(store, list);
    *request.mutable_from() = ToProto(kFirstDay + days(day_count - 30));
    const double month = Milliseconds(store, list);
    request.set_order(v1::ACTIVITY_ORDER_BYTES);
    const double by_bytes = Milliseconds(store, list);
    const double timeline = Milliseconds(
        store, [&](const ActivitySearch& search) { return search.Hours(by_hour).status(); });
    fmt::print("{:24}{:10.1f}{:10.1f}{:14.1f}{:10.1f}\n", title, all, month, by_bytes, timeline);
  }
}

// 300 flows a second, most of them to the few sites that each host uses most.
void MakeBatch(int hosts, int number, Random& random, FlowBatch& batch) {
  batch.Resize(0);
  while (batch.size() < 1024) {
    const uint64_t host = random.Below(hosts);
    const auto which = static_cast<uint64_t>(std::pow(random.Unit(), 4) * kUsualSites);
    const Time start = kFirstDay + FromSeconds((number * 1024.0 + batch.size()) / 300);
    batch.record(batch.Add()) = {.src_ip = Address(10, host),
                                 .dest_ip = Address(198, UsualSite(host, which)),
                                 .src_port = 32'768 + random.Below(28'000),
                                 .dest_port = 443,
                                 .proto = kTcp,
                                 .start = start,
                                 .end = start + FromSeconds(random.Unit()),
                                 .packets_fwd = 10,
                                 .packets_bwd = 30,
                                 .bytes_fwd = 1000 + random.Below(1000),
                                 .bytes_bwd = 1000 + random.Below(80'000)};
  }
}

// A sensor without a model and its checkpoints, in turns with and without the history. Reading and
// scoring are left out, so a daemon loses less.
void TimeIngest(const std::string& folder, int hosts) {
  v1::FeatureSchema schema;
  schema.add_numbers("x");
  std::array<std::unique_ptr<Sensor>, 2> sensors;
  for (auto& sensor : sensors) {
    sensor = std::make_unique<Sensor>(WindowOptions(), DetectionOptions(), "run", 1);
    sensor->Adopt(schema);
  }
  sensors[1]->RecordHistory();
  const auto state = Store::Open(folder + "/state.db").value();
  std::array<double, 2> seconds{};
  Random random(1, "ingest");
  FlowBatch batch(schema);
  BatchVerdicts verdicts;
  constexpr int kBatches = 400;
  for (int number = 0; number < kBatches; ++number) {
    MakeBatch(hosts, number, random, batch);
    for (const int with : {number % 2, 1 - number % 2}) {
      seconds[with] += CpuSeconds([&] {
        sensors[with]->Score(batch, {}, kFirstDay, verdicts);
        if (number % 8 != 7) return;
        const Checkpoint checkpoint = *sensors[with]->TakeCheckpoint({}, kFirstDay);
        const auto keep = [&](std::reference_wrapper<SQLite::Database>& db) {
          CheckpointTable(db).Put(checkpoint);
          HistoryOutbox(db).Add(checkpoint.findings.history(), "run", number);
          return absl::OkStatus();
        };
        Must(state->Transact(keep, Durability::kDeferred));
      });
    }
  }
  const auto history = Store::Open(folder + "/ingested.db", HistoryFormat()).value();
  const double writing = CpuSeconds([&] {
    GrowthLimit limit;
    Must(state->Transact([&](HistoryOutbox& outbox) {
      while (outbox.LastId() != 0) {
        HourTally tally;
        outbox.RemoveThrough(outbox.Read(0, 50'000, tally).id);
        AddToHistory(*history, tally.Take(), limit);
      }
      return absl::OkStatus();
    }));
  });
  const auto each = [](double all) { return all * 1e6 / kBatches / 1024; };
  fmt::print("ingest: {:.2f} us a flow without the history, {:.2f} with it: it loses {:.1f}%\n",
             each(seconds[0]), each(seconds[1]), 100 * (1 - seconds[0] / seconds[1]));
  fmt::print("the writer, on its own thread: {:.2f} us a flow\n", each(writing));
}

int RunHistoryBench(int argc, char** argv) {
  int hosts = 1000;
  int day_count = 90;
  if (argc < 2 || argv[1][0] == '-' || (argc > 2 && !absl::SimpleAtoi(argv[2], &hosts)) ||
      (argc > 3 && !absl::SimpleAtoi(argv[3], &day_count)) || hosts < 1 || day_count < 1 ||
      !std::filesystem::create_directory(argv[1])) {
    fmt::print(stderr, "usage: driftgate_history_bench NEW_FOLDER [HOSTS [DAYS]]\n");
    return 2;
  }
  const std::string folder = argv[1];
  TimeIngest(folder, hosts);
  const auto store = Store::Open(folder + "/history.db", HistoryFormat()).value();
  Fill(*store, folder + "/history.db", hosts, day_count);
  TimeSearches(*store, day_count);
  return 0;
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  try {
    return driftgate::RunHistoryBench(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

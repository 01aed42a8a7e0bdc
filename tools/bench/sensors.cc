// Simulates a fleet's sensors for tools/bench/fleet.py. Each is the real Sensor; only its sources
// and its spool are left out. It prints how many bytes, windows and findings they sent.
#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include "lib/base/random.h"
#include "lib/fleet/envelope.h"
#include "lib/fleet/names.h"
#include "lib/fleet/nats.h"
#include "lib/ingest/inputs.h"
#include "lib/sensor/sensor.h"

namespace driftgate {
namespace {

constexpr size_t kPoolFlows = 1 << 16;
constexpr int kBatchFlows = 1024;
constexpr int kBatches = 256;

// Without their times, so that a window closes by its count alone.
absl::StatusOr<std::vector<FlowBatch>> DrawBatches(const std::string& path,
                                                   const v1::FeatureSchema& schema) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Inputs> input, Inputs::Open({path}, {}, &schema));
  FlowBatch pool(schema);
  RETURN_IF_ERROR(input->Read(pool, kPoolFlows));
  Random random(1, "batches", 0);
  std::vector<FlowBatch> batches(kBatches, FlowBatch(schema));
  for (FlowBatch& batch : batches) {
    for (size_t row = 0; row < kBatchFlows; ++row) {
      batch.Copy(row, pool, random.Below(pool.size()));
      batch.record(row).start = batch.record(row).end = std::nullopt;
    }
  }
  return batches;
}

class SimulatedFleet {
 public:
  SimulatedFleet(std::unique_ptr<Nats> nats, int size, const WindowOptions& windows)
      : nats_(std::move(nats)) {
    const std::string run = fmt::format("r{}", WallTime().time_since_epoch().count());
    for (int number = 0; number < size; ++number)
      sensors_.emplace_back(windows, DetectionOptions(), SensorRun(NameOf(number), run), number);
  }

  std::deque<Sensor>& sensors() { return sensors_; }

  absl::Status SendCheckpoint(size_t number) {
    Sensor& sensor = sensors_[number];
    Checkpoint checkpoint =
        sensor.TakeCheckpoint({.always = true}, WallTime()).value_or(Checkpoint());
    windows_ += checkpoint.windows.size();
    reports_ += checkpoint.findings.reports_size();
    for (internal::Window& closed : checkpoint.windows) {
      *closed.mutable_schema() = *sensor.schema();
      RETURN_IF_ERROR(Send(Stream::kWindows, number, PackWindow(std::move(closed))));
    }
    for (const internal::Findings& part : SplitFindings(checkpoint.findings))
      RETURN_IF_ERROR(Send(Stream::kFindings, number, PackFindings(part)));
    return absl::OkStatus();
  }

  void PrintTotals() const { fmt::print("{} {} {}\n", bytes_, windows_, reports_); }

 private:
  static std::string NameOf(size_t number) { return fmt::format("edge-{}", number); }

  absl::Status Send(Stream stream, size_t number, const std::string& message) {
    bytes_ += message.size();
    return nats_->Store(FleetNames(FleetOptions().name).Subject(stream, NameOf(number)), message);
  }

  std::unique_ptr<Nats> nats_;
  std::deque<Sensor> sensors_;
  size_t bytes_ = 0;
  size_t windows_ = 0;
  size_t reports_ = 0;
};

// Every sensor scores flows that are drawn from the input.
absl::Status SendWindows(SimulatedFleet& fleet, const std::string& input, const ModelPtr& model,
                         int windows, int batches_per_window) {
  ASSIGN_OR_RETURN(const std::vector<FlowBatch> batches, DrawBatches(input, model->schema()));
  for (Sensor& sensor : fleet.sensors()) sensor.Deploy({{1, model}});
  Random random(1, fleet.sensors().front().run(), 0);
  BatchVerdicts verdicts;
  for (int window = 0; window < windows; ++window) {
    for (size_t number = 0; number < fleet.sensors().size(); ++number) {
      for (int batch = 0; batch < batches_per_window; ++batch)
        fleet.sensors()[number].Score(batches[random.Below(kBatches)], {}, WallTime(), verdicts);
      RETURN_IF_ERROR(fleet.SendCheckpoint(number));
    }
  }
  return absl::OkStatus();
}

// From 10.X.0.0/16 to 10.X+2.0.0/16, for the synthetic office has two such networks.
void MoveToNextSite(IpAddress& address) {
  const auto old = address.bytes();
  if (old.size() != 4 || old[0] != 10) return;
  address = IpAddress(std::array{old[0], static_cast<uint8_t>(old[1] + 2), old[2], old[3]});
}

void MoveToNextSite(FlowBatch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    MoveToNextSite(batch.record(row).src_ip);
    MoveToNextSite(batch.record(row).dest_ip);
  }
  for (Sighting& sighting : batch.sightings()) {
    auto* const name = std::get_if<NameSighting>(&sighting.what);
    if (name == nullptr) continue;
    MoveToNextSite(name->client);
    MoveToNextSite(name->resolver);
    for (IpAddress& address : name->addresses) MoveToNextSite(address);
  }
}

// Every sensor judges all of the input, as a site with addresses of its own.
absl::Status SendSites(SimulatedFleet& fleet, const std::string& path) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Inputs> input, Inputs::Open({path}, {.sightings = true}));
  for (Sensor& sensor : fleet.sensors()) {
    sensor.Adopt(input->schema());
    sensor.RecordHistory();
  }
  BatchVerdicts verdicts;
  for (FlowBatch batch;;) {
    batch.Reset(input->schema());
    RETURN_IF_ERROR(input->Read(batch, kBatchFlows));
    if (batch.blank()) return absl::OkStatus();
    for (size_t number = 0; number < fleet.sensors().size(); ++number) {
      fleet.sensors()[number].Score(batch, {}, WallTime(), verdicts);
      RETURN_IF_ERROR(fleet.SendCheckpoint(number));
      MoveToNextSite(batch);
    }
  }
}

absl::Status Simulate(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3 && arguments.size() != 6)
    return InvalidArgument("usage: driftgate_sensors SERVER SENSORS INPUT [MODEL WINDOWS BATCHES]");
  ASSIGN_OR_RETURN(std::unique_ptr<Nats> nats,
                   Nats::Connect({.servers = {arguments[0]}},
                                 FleetNames(FleetOptions().name).PublisherClient()));
  const bool has_model = arguments.size() == 6;
  const int batches = has_model ? std::stoi(arguments[5]) : 0;
  WindowOptions windows;
  if (has_model) windows.flows = batches * kBatchFlows;
  SimulatedFleet fleet(std::move(nats), std::stoi(arguments[1]), windows);
  if (has_model) {
    ASSIGN_OR_RETURN(const ModelPtr model, Model::FromFile(arguments[3]));
    RETURN_IF_ERROR(SendWindows(fleet, arguments[2], model, std::stoi(arguments[4]), batches));
  } else {
    RETURN_IF_ERROR(SendSites(fleet, arguments[2]));
  }
  fleet.PrintTotals();
  return absl::OkStatus();
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  try {
    const absl::Status status = driftgate::Simulate({argv + 1, argv + argc});
    if (status.ok()) return 0;
    std::fprintf(stderr, "%s\n", driftgate::MessageOf(status).c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}

// Simulates a fleet's sensors for tools/bench/fleet.py. Each is the real Sensor, scoring and
// sampling flows that are drawn from one input; only its sources and its spool are left out.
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

absl::Status Simulate(const std::vector<std::string>& arguments) {
  if (arguments.size() != 6)
    return InvalidArgument("usage: driftgate_sensors SERVER MODEL INPUT SENSORS WINDOWS BATCHES");
  const int windows = std::stoi(arguments[4]);
  const int batches_per_window = std::stoi(arguments[5]);
  const FleetNames names(FleetOptions().name);
  ASSIGN_OR_RETURN(const std::unique_ptr<Nats> nats,
                   Nats::Connect({.servers = {arguments[0]}}, names.PublisherClient()));
  ASSIGN_OR_RETURN(const ModelPtr model, Model::FromFile(arguments[1]));
  ASSIGN_OR_RETURN(const std::vector<FlowBatch> batches,
                   DrawBatches(arguments[2], model->schema()));

  absl::Status status;
  size_t bytes = 0;
  const std::string run = fmt::format("r{}", WallTime().time_since_epoch().count());
  std::deque<Sensor> sensors;
  for (int number = 0; number < std::stoi(arguments[3]); ++number) {
    sensors
        .emplace_back(WindowOptions{.flows = batches_per_window * kBatchFlows}, DetectionOptions(),
                      SensorRun(fmt::format("edge-{}", number), run), number)
        .Deploy({{1, model}});
  }
  const auto publish = [&](Stream stream, size_t number, const std::string& message) {
    bytes += message.size();
    status.Update(nats->Store(names.Subject(stream, fmt::format("edge-{}", number)), message));
  };
  Random random(1, run, 0);
  BatchVerdicts verdicts;
  for (int window = 0; window < windows && status.ok(); ++window) {
    for (size_t number = 0; number < sensors.size(); ++number) {
      Sensor& sensor = sensors[number];
      for (int batch = 0; batch < batches_per_window; ++batch)
        sensor.Score(batches[random.Below(kBatches)], {}, WallTime(), verdicts);
      Checkpoint checkpoint = sensor.TakeCheckpoint({}, WallTime()).value();
      for (internal::Window& closed : checkpoint.windows) {
        *closed.mutable_schema() = model->schema();
        publish(Stream::kWindows, number, PackWindow(std::move(closed)));
      }
      for (const internal::Findings& part : SplitFindings(checkpoint.findings))
        publish(Stream::kFindings, number, PackFindings(part));
    }
  }
  fmt::print("{}\n", bytes);
  return status;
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

#include <cmath>

#include "lib/drift/baseline.h"
#include "lib/drift/profile.h"
#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

Matrix MatrixFrom(const Json& rows) {
  Matrix matrix(rows.size(), rows[0].size());
  for (size_t i = 0; i < rows.size(); ++i)
    std::copy(rows[i].begin(), rows[i].end(), matrix[i].begin());
  return matrix;
}

Matrix Constant(double value) {
  Matrix matrix(32, 2);
  std::ranges::fill(matrix.values(), value);
  return matrix;
}

internal::Baseline OldBaseline(Random& random) {
  const Evidence rows = MakeEvidence(Regime::kOld, 2256, random);
  return MakeBaseline(FitPreprocessing(rows, 8), TrafficSample::Split(rows, 256));
}

std::optional<size_t> FirstAlarm(const char* monitor, const std::string& errors) {
  internal::ErrorMonitorState state;
  for (size_t i = 0; i < errors.size(); ++i) {
    if (FindMonitor(monitor).value()->observe_error(errors[i] == '1', state)) return i;
  }
  return std::nullopt;
}

TEST(WindowMonitors, MatchTheReferenceValues) {
  SKIP_WITHOUT_TEST_DATA();
  const std::map<std::string, std::string> names = {{"ks_max", "ks"},
                                                    {"mmd_rbf", "mmd"},
                                                    {"ks_mean", "ks-mean"},
                                                    {"energy", "energy"},
                                                    {"jsd", "jsd"},
                                                    {"quantum_zz", "quantum-zz"},
                                                    {"quantum_pauli_xz", "quantum-pauli-xz"}};
  for (const Json& pair : ReferenceValues("monitors.json")) {
    for (const auto& [key, name] : names) {
      const double score = FindMonitor(name)
                               .value()
                               ->compare_with(MatrixFrom(pair["reference"]))
                               ->Score(MatrixFrom(pair["window"]));
      const bool kernel = name == "mmd" || name.starts_with("quantum");
      EXPECT_NEAR(score, pair["scores"][key].get<double>(), kernel ? 1e-5 : 1e-9)
          << name << " on " << pair["name"];
    }
  }
}

TEST(ErrorMonitors, AlarmWhereRiverDoes) {
  SKIP_WITHOUT_TEST_DATA();
  for (const Json& stream : ReferenceValues("error_monitors.json")) {
    for (const char* name : {"ddm", "adwin"}) {
      const std::optional<size_t> alarm = FirstAlarm(name, stream["errors"]);
      EXPECT_EQ(alarm ? Json(*alarm) : Json(), stream[std::string(name) + "_first_alarm"]) << name;
    }
  }
}

TEST(ErrorMonitors, AdwinFindsARiseAndSeldomCriesWolf) {
  int early = 0;
  int found = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed, "errors");
    std::string errors;
    while (errors.size() < 1400)
      errors += random.Unit() < (errors.size() < 1000 ? 0.1 : 0.4) ? '1' : '0';
    if (const auto alarm = FirstAlarm("adwin", errors)) ++(*alarm < 1000 ? early : found);
  }
  EXPECT_LE(early, 1);
  EXPECT_GE(found, 48);
}

TEST(WindowMonitors, EqualConstantsAreNoDriftAndChangedOnesAre) {
  for (const MonitorKind& kind : Monitors()) {
    if (kind.compare_with == nullptr) continue;
    const auto monitor = kind.compare_with(Constant(3));
    EXPECT_NEAR(monitor->Score(Constant(3)), 0, 1e-9) << kind.name;
    EXPECT_GT(monitor->Score(Constant(4)), 0.1) << kind.name;
  }
}

TEST(DriftDetector, EveryMonitorSeesANewAttack) {
  Random random(1, "flows");
  const internal::Baseline baseline = OldBaseline(random);
  for (const MonitorKind& kind : Monitors()) {
    if (kind.compare_with == nullptr) continue;
    const DriftDetector detector(baseline, kind, {.sample_flows = 128, .calibration_windows = 10},
                                 1);
    EXPECT_TRUE(detector.Judge(MakeFlows(Regime::kNew, 128, random).features())->alarm())
        << kind.name;
  }
}

TEST(DriftDetector, StationaryWindowsOfAnySizeAlarmAtTheCalibratedRate) {
  int alarms = 0;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed, "flows");
    const DriftDetector detector(OldBaseline(random), *FindMonitor("ks").value(),
                                 {.sample_flows = 64}, seed);
    for (int window = 0; window < 100; ++window) {
      alarms +=
          detector.Judge(MakeFlows(Regime::kOld, window < 5 ? 20 : 64, random).features())->alarm()
              ? 1
              : 0;
    }
    EXPECT_FALSE(detector.Judge(MakeFlows(Regime::kNew, 5, random).features()));
    EXPECT_FALSE(detector.saturated());
  }
  EXPECT_NEAR(alarms, 50, 30);
}

TEST(DriftDetector, ReportsAThresholdThatNothingCanExceed) {
  Random random(1, "flows");
  internal::Baseline baseline = OldBaseline(random);
  for (float& value : *baseline.mutable_calibration()->mutable_values()) value += 100;
  EXPECT_TRUE(DriftDetector(baseline, *FindMonitor("ks").value(), {}, 1).saturated());
}

TEST(Profiles, NameTheFeaturesThatMoved) {
  Random random(1, "flows");
  FlowBatch window = MakeFlows(Regime::kOld, 200, random);
  for (size_t row = 0; row < window.size(); ++row) {
    window.numbers(row)[2] -= 100;
    window.SetText(row, 0, "dns");
  }
  v1::DriftReading reading;
  NameMovedFeatures(OldBaseline(random), TestSchema(), window.features(), reading);
  EXPECT_EQ(reading.moved_features(0).name(), "c");
  EXPECT_EQ(reading.moved_features(0).distance(), 1);
  EXPECT_EQ(reading.moved_features(1).name(), "service");
  EXPECT_NEAR(reading.moved_features(1).distance(), 0.5, 0.1);
}

}  // namespace
}  // namespace driftgate

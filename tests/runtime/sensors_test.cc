// A coordinator's runtime with the windows of several sensors, and a sensor's spool.
#include "tests/runtime/simulated_daemon.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

class SensorsTest : public testing::Test {
 protected:
  SensorsTest() {
    daemon_.options.monitor = {.sample_flows = 128, .reference_flows = 256, .quantile = 0.99};
    daemon_.Restart();
    EXPECT_OK(daemon_.Dispatch(Import{.model = TinyModel(Regime::kOld)}));
  }

  internal::Window WindowOf(const std::string& sensor, Regime regime) {
    auto& builder =
        builders_.try_emplace(sensor, WindowOptions{.flows = 128}, TestSchema(), sensor + ".r1", 1)
            .first->second;
    const FlowBatch batch = MakeFlows(regime, 128, random_);
    BatchScores scores;
    scores.Compute(daemon_.deployed(), batch.features());
    std::optional<internal::Window> closed;
    for (size_t row = 0; row < batch.size(); ++row) closed = builder.Add(batch, row, scores);
    internal::Window window = closed.value_or(internal::Window());
    window.set_sensor(sensor);
    *window.mutable_schema() = TestSchema();
    return window;
  }

  absl::Status Receive(const internal::Window& window) {
    return daemon_.Apply(daemon_.runtime().Receive(window, daemon_.now));
  }

  void Rounds(int count, Regime of_a, Regime of_b) {
    for (int round = 0; round < count; ++round) {
      ASSERT_OK(Receive(WindowOf("a", of_a)));
      ASSERT_OK(Receive(WindowOf("b", of_b)));
    }
  }

  internal::SensorRecord Record(const std::string& sensor) {
    return daemon_.Read([&](const Tables& t) { return t.sensors.Find(sensor).value(); });
  }

  SimulatedDaemon daemon_{1};
  Random random_{1, "sensors"};
  std::map<std::string, WindowBuilder> builders_;
};

TEST_F(SensorsTest, EachIsJudgedAgainstItsOwnPastAndOnlyOneThatDriftedIsRenewed) {
  Rounds(30, Regime::kOld, Regime::kNew);
  EXPECT_EQ(daemon_.state().last_proposal_id(), 0);
  const int64_t reference_of_b = Record("b").reference_window();
  EXPECT_EQ(reference_of_b, 2 * SensorMonitors::kWindowsToLearn + 2);

  // The calm windows of b come between a's alarms, and so does a restart.
  Rounds(2, Regime::kNew, Regime::kNew);
  daemon_.Restart();
  Rounds(1, Regime::kNew, Regime::kNew);
  EXPECT_EQ(daemon_.state().open_proposal().trigger(), v1::TRIGGER_DRIFT);
  EXPECT_EQ(daemon_.state().open_proposal().first_window(), 61);

  Rounds(6, Regime::kNew, Regime::kNew);
  ASSERT_OK(daemon_.Dispatch(Reject{}));
  // The flows came with their labels, which answer its probe.
  ASSERT_OK(daemon_.Dispatch(Import{.model = TinyModel(Regime::kNew)}));
  ASSERT_EQ(daemon_.controller().incumbent().version, 2);
  EXPECT_EQ(daemon_.controller().Describe().monitor().cooldown_windows(), 2 * 10);
  Rounds(30, Regime::kNew, Regime::kNew);
  EXPECT_FALSE(daemon_.state().has_open_proposal());
  EXPECT_GT(Record("a").reference_window(), 61);
  EXPECT_EQ(Record("b").reference_window(), reference_of_b);
}

TEST_F(SensorsTest, AWindowCountsOnceWhateverBecameOfItsFirstCopy) {
  const internal::Window first = WindowOf("a", Regime::kOld);
  daemon_.disk_fails = true;
  EXPECT_TRUE(IsStoreFailure(Receive(first)));
  daemon_.disk_fails = false;
  ASSERT_OK(Receive(first));
  daemon_.retention.max_age = {};
  daemon_.Restart();
  daemon_.now += std::chrono::hours(1);
  Rounds(2, Regime::kOld, Regime::kOld);
  const std::string before = daemon_.state().SerializeAsString();
  EXPECT_TRUE(absl::IsAlreadyExists(Receive(first)));
  EXPECT_EQ(daemon_.state().SerializeAsString(), before);
  EXPECT_EQ(Record("a").received().flows(), 3 * 128);
}

TEST_F(SensorsTest, AForgottenSensorLosesItsMonitorButNotItsReceipts) {
  const internal::Window first = WindowOf("a", Regime::kOld);
  ASSERT_OK(Receive(first));
  Rounds(SensorMonitors::kWindowsToLearn + 1, Regime::kOld, Regime::kOld);
  ASSERT_EQ(daemon_.runtime().sensor_monitors().size(), 2);
  daemon_.now += std::chrono::days(15);
  ASSERT_OK(Receive(WindowOf("b", Regime::kOld)));
  ASSERT_OK(daemon_.runtime().Prune(daemon_.now));
  EXPECT_EQ(daemon_.runtime().sensor_monitors().size(), 1);
  EXPECT_TRUE(absl::IsAlreadyExists(Receive(first)));
}

TEST(ReceiptsTest, ThoseUnusedTheLongestGoFirst) {
  ASSERT_OK(Store::OpenTemporary().value()->Transact([](SensorTable& sensors) {
    const auto arrives = [&](const std::string& run, int64_t number) {
      return sensors.NoteArrival(run, Stream::kFindings, number, number).ok();
    };
    EXPECT_TRUE(arrives("a", 1) && arrives("b", 1) && arrives("c", 1) && arrives("a", 2));
    sensors.PruneReceipts(2);
    EXPECT_FALSE(arrives("a", 2));
    EXPECT_FALSE(arrives("c", 1));
    EXPECT_TRUE(arrives("b", 1));
    return absl::OkStatus();
  }));
}

TEST(SpoolTest, WindowsMakeRoomBeforeFindingsDo) {
  ASSERT_OK(Store::OpenTemporary().value()->Transact([](Tables& tables) {
    const auto push = [&](Stream stream) { tables.spool.Push({stream, 1, "bytes"}, 20); };
    for (int i = 0; i < 4; ++i) {
      push(Stream::kFindings);
      push(Stream::kWindows);
    }
    EXPECT_EQ(tables.spool.Status().lost_windows(), 4);
    EXPECT_EQ(tables.spool.Status().lost_alerts(), 0);
    push(Stream::kFindings);
    EXPECT_EQ(tables.spool.Status().lost_alerts(), 1);
    return absl::OkStatus();
  }));
}

TEST(SpoolTest, EveryMessageIsSentInOrderOrCountedAsLostWithinTheBound) {
  Random random(1, "spool");
  const auto story = [&](Tables& tables) {
    int64_t pushed = 0;
    int64_t sent = 0;
    int64_t last_sent = 0;
    for (int64_t number = 1; number <= 500; ++number) {
      const std::optional<SpooledMessage> in_flight = tables.spool.First();
      tables.spool.Push({Stream::kWindows, number, std::string(random.Below(400), 'x')}, 1000);
      pushed += number;
      EXPECT_LE(tables.spool.Status().bytes(), 1000);
      if (!in_flight || random.Unit() < 0.5) continue;
      EXPECT_GT(in_flight->count, std::exchange(last_sent, in_flight->count));
      sent += in_flight->count;
      tables.spool.PopFirst();
    }
    for (; const auto first = tables.spool.First(); tables.spool.PopFirst()) sent += first->count;
    const v1::SpoolStatus status = tables.spool.Status();
    EXPECT_GT(status.lost_windows(), 100);
    EXPECT_EQ(sent + status.lost_flows(), pushed);
    EXPECT_EQ(status.windows() + status.bytes(), 0);
    return absl::OkStatus();
  };
  ASSERT_OK(Store::OpenTemporary().value()->Transact(story));
}

}  // namespace
}  // namespace driftgate

#include "daemon/roles/window_backlog.h"

#include "tests/support/testing.h"

namespace driftgate {
namespace {

TEST(WindowBacklogTest, KeepsTheLatestWindowsThatFitUntilTheStoreWorks) {
  WindowBacklog backlog;
  for (int number = 1; number <= 5; ++number) {
    internal::Window window;
    window.set_first_flow(number);
    window.set_run(std::string(WindowBacklog::kMaxBytes / 4, 'r'));
    backlog.Add(std::move(window));
    EXPECT_FALSE(backlog.Store([](const auto&) { return absl::ResourceExhaustedError(""); }).ok());
  }
  std::vector<int64_t> stored;
  const auto store = [&](const std::vector<Event>& events) {
    for (const Event& event : events)
      stored.push_back(std::get<WindowClosed>(event).window->first_flow());
    return absl::OkStatus();
  };
  for (int successes = 0; successes < 2;) successes += backlog.Store(store).ok() ? 1 : 0;
  EXPECT_THAT(stored, testing::ElementsAre(3, 4, 5));
  EXPECT_EQ(backlog.lost(), 2);
}

}  // namespace
}  // namespace driftgate

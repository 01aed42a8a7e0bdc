#include "daemon/outputs/outputs.h"

#include <algorithm>
#include <future>

#include "lib/base/text.h"
#include "lib/incident/eve_alert.h"

namespace driftgate {
namespace {

// More alerts than this wait in the store, and not in an output's queue.
constexpr int kQueuedAlerts = 1024;

std::chrono::steady_clock::time_point EndOfGrace() {
  return std::chrono::steady_clock::now() + Outlet::kGrace;
}

template <typename Message>
void SortByName(google::protobuf::RepeatedPtrField<Message>& all) {
  std::sort(all.pointer_begin(), all.pointer_end(),
            [](const Message* one, const Message* other) { return one->name() < other->name(); });
}

}  // namespace

void Outputs::Configure(const ServiceOptions& options) {
  // They are drained after the lock is released.
  std::map<std::string, Entry> before;
  const std::lock_guard lock(mutex_);
  before.swap(outlets_);
  console_url_ = ConsoleUrl(options);
  for (OutputPlan& plan : PlanOutputs(options)) {
    Entry& old = before[plan.key];
    Entry& entry = outlets_[plan.key];
    if (old.outlet && old.plan.setting == plan.setting) {
      entry = std::move(old);
      entry.outlet->RetryNow();
      continue;
    }
    if (old.outlet && !plan.is_remote()) old.outlet->Flush(EndOfGrace());
    if (old.resumed_after) entry.resumed_after = entry.given_through = old.place();
    entry.outlet = std::make_unique<Outlet>(plan.connect(), plan.name, plan.path);
    entry.plan = std::move(plan);
  }
}

void Outputs::ResumeAlerts(const std::map<std::string, int64_t>& places, int64_t last_id) {
  const std::lock_guard lock(mutex_);
  const auto place_of = [&](const std::string& key) {
    if (places.contains(key)) return places.at(key);
    // A URL that was corrected or renewed gets what the one before it did not.
    const std::string list = key.substr(0, key.find('#')) + "#";
    int64_t place = last_id;
    for (const auto& [other, id] : places) {
      if (other.starts_with(list) && !outlets_.contains(other)) place = std::min(place, id);
    }
    return place;
  };
  for (auto& [key, entry] : outlets_) {
    if (entry.plan.is_for_alerts() && !entry.resumed_after)
      entry.resumed_after = entry.given_through = place_of(key);
  }
}

void Outputs::FeedAlerts(int64_t last_id, const AlertReader& read) {
  std::unique_lock lock(mutex_);
  for (auto at = outlets_.begin(); at != outlets_.end();) {
    const std::string key = at->first;
    const int64_t after = at->second.given_through;
    if (at->second.resumed_after && after < last_id) {
      const int room = kQueuedAlerts - static_cast<int>(at->second.outlet->Describe().queued());
      // Events are written from the thread that `read` may have to wait for.
      lock.unlock();
      const std::vector<v1::Alert> alerts = room > 0 ? read(after, room) : std::vector<v1::Alert>();
      lock.lock();
      at = outlets_.find(key);
      if (at != outlets_.end() && at->second.resumed_after && at->second.given_through == after)
        GiveStored(alerts, at->second);
    }
    at = outlets_.upper_bound(key);
  }
}

void Outputs::GiveStored(const std::vector<v1::Alert>& alerts, Entry& entry) const {
  for (const v1::Alert& alert : alerts) {
    // The store has pruned those between.
    if (const int64_t gap = alert.id() - entry.given_through - 1; gap > 0)
      entry.outlet->CountDropped(gap);
    Give(alert, entry);
    entry.given_through = alert.id();
  }
}

void Outputs::Give(const v1::Alert& alert, const Entry& entry) const {
  if ((alert.has_incident() ? alert.incident().severity() : v1::SEVERITY_MEDIUM) >=
      entry.plan.least) {
    entry.outlet->Write(entry.plan.shape(Announcement::Of(alert, console_url_)), alert.id());
  } else if (alert.id() != 0) {
    entry.outlet->Skip(alert.id());
  }
}

std::map<std::string, int64_t> Outputs::AlertPlaces() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, int64_t> places;
  for (const auto& [key, entry] : outlets_) {
    if (entry.resumed_after) places[key] = entry.place();
  }
  return places;
}

void Outputs::Flush() {
  const std::lock_guard lock(mutex_);
  const auto deadline = EndOfGrace();
  for (const auto& [key, entry] : outlets_) entry.outlet->Flush(deadline);
}

void Outputs::Write(const v1::Alert& alert) {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : outlets_) {
    if (entry.plan.is_for_alerts()) Give(alert, entry);
  }
}

void Outputs::Write(const v1::Event& event) {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : outlets_) {
    if (!entry.plan.is_for_alerts()) entry.outlet->Write(entry.plan.shape({.eve = ToEve(event)}));
  }
}

v1::TestOutputsResponse Outputs::Test() {
  std::vector<std::future<v1::OutputTest>> tests;
  std::unique_lock lock(mutex_);
  for (const auto& [key, entry] : outlets_) {
    if (!entry.plan.is_for_alerts()) continue;
    const auto send = [plan = entry.plan, announcement = Announcement::OfTest(console_url_)] {
      v1::OutputTest test;
      test.set_name(plan.name);
      test.set_path(ValidUtf8(plan.path));
      test.set_problem(ValidUtf8(MessageOf(plan.connect()->Write(plan.shape(announcement)))));
      return test;
    };
    tests.push_back(std::async(std::launch::async, send));
  }
  lock.unlock();
  v1::TestOutputsResponse response;
  for (std::future<v1::OutputTest>& test : tests) *response.add_outputs() = test.get();
  SortByName(*response.mutable_outputs());
  lock.lock();
  for (const auto& [key, entry] : outlets_) entry.outlet->RetryNow();
  return response;
}

void Outputs::Describe(v1::DaemonStatus& status) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : outlets_) *status.add_outputs() = entry.outlet->Describe();
  SortByName(*status.mutable_outputs());
}

}  // namespace driftgate

#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "driftgate/internal/learning.pb.h"
#include "lib/base/time.h"

namespace driftgate {

using ActivityRows = google::protobuf::RepeatedPtrField<internal::FeatureRow>;

// Adds the sample's features, unless there are enough: the first are the hardest to recognise.
void AddRow(const internal::ActivitySample& sample, ActivityRows& rows);

// The activities that sensors have lately sampled, to ask about and to train on. It is not stored:
// an activity that goes on is sampled again within the hour.
class ActivityPool {
 public:
  static constexpr size_t kCapacity = 8192;

  struct Entry {
    // The latest.
    internal::ActivitySample sample;
    ActivityRows rows;
    Time first_sampled;
    Time last_sampled;
    // The incumbent has alerted on it.
    bool model_alerted = false;
  };

  const Entry& Add(internal::ActivitySample sample, bool model_alerts, Time now);
  // Null if it is not here.
  const Entry* Find(const std::string& id) const;
  // By id.
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace driftgate

#pragma once

#include <optional>
#include <string>

#include <absl/container/inlined_vector.h>

#include "driftgate/v1/incident.pb.h"
#include "lib/activity/activities.h"

namespace driftgate {

// Adds up weak signs, for and against. Everyday software shows any one of them, so no sign weighs
// more than 3, and it takes 4 to be `low`, 6 to be `medium` and 10 to be `high`.
class Signs {
 public:
  // `words`, a literal, name the sign in the summary.
  void Add(bool holds, int weight, const char* words = nullptr) {
    if (!holds) return;
    sum_ += weight;
    if (words != nullptr) words_.push_back(words);
  }

  // What an outside peer says of an activity: its port, its name, since when the host has used it,
  // and how many others do. `since` is when the suspect traffic began.
  void AddPeer(const Observation& seen, Time since);

  // Nothing if they add up to too little.
  std::optional<v1::Severity> severity() const;
  // The end of a sentence: "; steady sizes, an unusual port." or ".".
  std::string Words() const;

 private:
  int sum_ = 0;
  absl::InlinedVector<const char*, 10> words_;
};

// So many home hosts use the peer that it is part of the site's everyday traffic.
inline bool IsCommon(const PeerProfile& peer) { return peer.hosts.count() >= 10; }

}  // namespace driftgate

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/doctor/problems.h"
#include "lib/flow/batch.h"
#include "lib/flow/home_networks.h"

namespace driftgate {

// Tells from a sample of one source's flows whether they are fit to be judged. Not thread-safe.
//
// The sample holds the latest conversation of each pair of hosts, and no failed attempts. So an
// attack, such as a scan or a flood from forged addresses, is not taken for a fault of the set-up.
class TrafficSurvey {
 public:
  // `home` is `network.home`, which has been checked.
  explicit TrafficSurvey(std::vector<std::string> home);

  // Looks at no more than `most` flows of the batch, which arrived at `now`.
  void Add(const FlowBatch& batch, Time now, size_t most = 32);

  // `words` name the source at the start of a sentence. Sampling makes any traffic look one-sided.
  void Check(const std::string& subject, const std::string& words, bool is_sampled,
             Problems& problems) const;

  // A value for `network.home` that has the hosts that it now leaves out. Empty if it leaves out
  // few, or they are in no network that stands out.
  std::vector<std::string> ProposeHome() const;
  // The home networks in which hosts were seen, the busiest first.
  std::vector<std::string> HomeSeen() const;

 private:
  struct Conversation {
    IpAddress src;
    IpAddress dest;
    bool src_marked = false;
    bool dest_marked = false;
    // Absent unless it is TCP with packet counts.
    std::optional<bool> one_sided;
    Time end;
    Time arrived;
  };
  using Sample = std::vector<const Conversation*>;

  void Note(const FlowRecord& flow, Time now);
  void NotePace(Time newest, Time now);
  Sample Recent() const;
  // Those with neither end at home, if they are too many.
  Sample Strays(const Sample& recent) const;
  // Whether `some` of `all` pairs are enough to speak of the source as a whole.
  bool AreMany(size_t some, size_t all, double share) const;
  void CheckHome(const Sample& recent, const std::string& subject, const std::string& words,
                 Problems& problems) const;
  void CheckClock(const Sample& recent, const std::string& subject, const std::string& words,
                  Problems& problems) const;

  std::vector<std::string> home_names_;
  HomeNetworks home_;
  // By a hash of the two addresses.
  std::vector<Conversation> slots_;
  int64_t conversations_ = 0;
  Time last_arrival_;

  // A backlog is read faster than time passes, but a slow clock keeps pace with the machine's.
  std::optional<Time> marked_at_;
  Time marked_newest_;
  bool keeps_pace_ = false;
  Duration lag_{};
};

}  // namespace driftgate

#pragma once

#include <string>
#include <string_view>

#include "lib/activity/state_table.h"
#include "lib/flow/sighting.h"

namespace driftgate {

// The part of a name that somebody registered: example.co.uk of www.example.co.uk. A name that has
// none, such as `printer`, is its own.
std::string_view RegisteredDomain(const std::string& name);

struct Name {
  void Fields(auto& field) { field(text, id, domain_id, seen); }

  std::string text;
  // The StableHash of the text, and of its registered domain.
  uint64_t id = 0;
  uint64_t domain_id = 0;
  Time seen;
};

// What each client calls the addresses that it connects to.
class Names {
 public:
  Names(StateTables& tables, size_t capacity) : names_(tables, "names", capacity) {}

  void Learn(const NameSighting& sighting);
  // The name that the client last used for the server or else, as the client may have had it in its
  // cache, one that another client used lately. Null if there is none. It holds until Learn.
  const Name* Of(const IpAddress& client, const IpAddress& server, Time time);

 private:
  // By client and server, and by server alone.
  StateTable<Name> names_;
};

}  // namespace driftgate

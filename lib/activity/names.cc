#include "lib/activity/names.h"

#include <libpsl.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

// Cloud addresses change hands, so another client's name is believed only for so long.
constexpr Duration kBorrowedNameAge = std::chrono::days(1);

}  // namespace

std::string_view RegisteredDomain(const std::string& name) {
  const char* const domain = psl_registrable_domain(psl_builtin(), name.c_str());
  return domain != nullptr ? std::string_view(domain) : name;
}

void Names::Learn(const NameSighting& sighting) {
  if (sighting.addresses.empty()) return;
  const Name name{sighting.name, StableHash(sighting.name),
                  StableHash(RegisteredDomain(sighting.name)), sighting.time};
  for (const IpAddress& server : sighting.addresses) {
    names_.Get({.client = sighting.client, .server = server}) = name;
    names_.Get({.server = server}) = name;
  }
}

const Name* Names::Of(const IpAddress& client, const IpAddress& server, Time time) {
  if (const Name* own = names_.Find({.client = client, .server = server})) return own;
  const Name* borrowed = names_.Peek({.server = server});
  if (borrowed == nullptr || time - borrowed->seen > kBorrowedNameAge) return nullptr;
  // The client keeps it, so that its activity does not change its name a day on.
  const Name copy = *borrowed;
  return &(names_.Get({.client = client, .server = server}) = copy);
}

}  // namespace driftgate

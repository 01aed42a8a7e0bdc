#include "lib/intel/assets.h"

#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/intel/header_row.h"

namespace driftgate {
namespace {

constexpr size_t kMaxAssetNameBytes = 100;
constexpr size_t kMaxAssetWarnings = 10;

struct RoleName {
  std::string_view name;
  HostRole role;
};

// Whole names only: an "admin assistant" administers nothing.
constexpr auto kRoleNames = std::to_array<RoleName>({
    {"scanner", HostRole::kScanner},
    {"vulnerabilityscanner", HostRole::kScanner},
    {"monitor", HostRole::kMonitor},
    {"monitoring", HostRole::kMonitor},
    {"admin", HostRole::kAdmin},
    {"jumphost", HostRole::kAdmin},
    {"bastion", HostRole::kAdmin},
    {"resolver", HostRole::kResolver},
    {"dns", HostRole::kResolver},
    {"dnsresolver", HostRole::kResolver},
    {"proxy", HostRole::kProxy},
    {"webproxy", HostRole::kProxy},
    {"mail", HostRole::kMail},
    {"backup", HostRole::kBackup},
});

unsigned RoleBit(HostRole role) { return 1U << static_cast<unsigned>(role); }

// An inventory has many roles that explain nothing, such as `printer`, so only a near miss is a
// problem.
unsigned ParseRoles(std::string_view cell, std::vector<std::string>& problems) {
  unsigned roles = 0;
  for (const absl::string_view part :
       absl::StrSplit(std::string(cell), absl::ByAnyChar(",;|/+&"), absl::SkipWhitespace())) {
    const std::string_view typed = Trim({part.data(), part.size()});
    std::string name = FoldName(typed);
    std::erase(name, '-');
    if (name.ends_with("server")) name.resize(name.size() - std::string_view("server").size());
    const auto* const known = std::ranges::find(kRoleNames, name, &RoleName::name);
    if (known != kRoleNames.end()) {
      roles |= RoleBit(known->role);
      continue;
    }
    const auto* const within = std::ranges::find_if(kRoleNames, [&](const RoleName& role) {
      return name.find(role.name) != std::string::npos;
    });
    std::string hint = name.size() < 5 ? "" : Suggestion(name, NamesOf(kRoleNames));
    if (within != kRoleNames.end()) hint = fmt::format("; did you mean '{}'?", within->name);
    if (!hint.empty())
      problems.push_back(fmt::format("the role {} excuses nothing{}", Quote(typed), hint));
  }
  return roles;
}

std::optional<size_t> AddressColumn(const HeaderRow& header) {
  return header.Column({"address", "ip", "ipaddress", "ipaddresses", "addresses", "ipv4", "cidr",
                        "network", "subnet", "host"});
}

}  // namespace

absl::StatusOr<Assets> Assets::Parse(std::string_view text, std::vector<std::string>& warnings) {
  RETURN_IF_ERROR(RequireText(text));
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::optional<size_t> name;
  std::optional<size_t> role;
  const std::optional<HeaderRow> header = HeaderRow::Find(text, [&](const HeaderRow& row) {
    name = row.Column({"name", "hostname", "assetname", "asset", "devicename", "device", "host"});
    if (name == AddressColumn(row)) name.reset();
    role = row.Column({"role", "roles", "function", "type"});
    return AddressColumn(row) && (name || role);
  });
  if (!header) return InvalidArgument("it needs a header such as address,name,role");
  const std::optional<size_t> address = AddressColumn(*header);
  Assets assets;
  size_t bad_rows = 0;
  RETURN_IF_ERROR(header->ForEachRow([&](Cells cells, int64_t row) {
    std::vector<std::string> problems;
    assets.Add(HeaderRow::Cell(cells, address), HeaderRow::Cell(cells, name),
               HeaderRow::Cell(cells, role), problems);
    if (!problems.empty() && ++bad_rows <= kMaxAssetWarnings)
      warnings.push_back(fmt::format("row {}: {}", row, absl::StrJoin(problems, "; ")));
  }));
  if (bad_rows > kMaxAssetWarnings)
    warnings.push_back(fmt::format("{} more rows have problems", bad_rows - kMaxAssetWarnings));
  return assets;
}

void Assets::Add(std::string_view addresses, std::string_view name, std::string_view roles,
                 std::vector<std::string>& problems) {
  const unsigned role_bits = ParseRoles(roles, problems);
  if (addresses.empty()) problems.emplace_back("it has no address");
  for (const absl::string_view part :
       absl::StrSplit(std::string(addresses), absl::ByAnyChar(",; \n"), absl::SkipWhitespace())) {
    const std::string_view text = Trim({part.data(), part.size()});
    const std::optional<Network> network = Network::Parse(text);
    if (!network) {
      problems.push_back(Quote(text) + " is not an address or a network");
      continue;
    }
    // 10.0.0.5/24 is how inventories write one host's address and mask.
    const IpAddress& base = network->base();
    const bool is_host = Truncated(base, network->prefix_bits()) != base;
    const uint32_t number = index_.Add(
        base, is_host ? 8 * base.bytes().size() : network->prefix_bits(), assets_.size());
    if (number == assets_.size()) assets_.emplace_back();
    Asset& asset = assets_[number];
    if (asset.name.empty()) asset.name = ValidUtf8(name.substr(0, kMaxAssetNameBytes));
    asset.roles |= role_bits;
  }
}

std::string_view Assets::NameOf(const IpAddress& address) const {
  std::string_view name;
  index_.Find(address, [&](uint32_t number) { return !(name = assets_[number].name).empty(); });
  return name;
}

bool Assets::HasRole(const IpAddress& address, HostRole role) const {
  bool has = false;
  index_.Find(address,
              [&](uint32_t number) { return has = (assets_[number].roles & RoleBit(role)) != 0; });
  return has;
}

}  // namespace driftgate

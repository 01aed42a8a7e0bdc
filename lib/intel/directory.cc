#include "lib/intel/directory.h"

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr size_t kMaxAssetsBytes = 64 << 20;

void SetPeerOwner(const Directory& directory, auto& message) {
  const std::optional<IpAddress> peer = IpAddress::Parse(message.peer());
  if (!peer) return;
  std::string owner(directory.assets.NameOf(*peer));
  if (owner.empty()) owner = directory.owners.Of(*peer);
  if (!owner.empty()) message.set_peer_owner(std::move(owner));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Directory>> Directory::Load(
    const std::string& assets_path, const std::string& owners_path,
    std::vector<std::string>& warnings) {
  Directory directory;
  if (!assets_path.empty()) {
    ASSIGN_OR_RETURN(const std::string text,
                     At("network.assets", ReadFile(assets_path, kMaxAssetsBytes)));
    std::vector<std::string> problems;
    ASSIGN_OR_RETURN(directory.assets, At(Printable(assets_path), Assets::Parse(text, problems)));
    for (const std::string& problem : problems)
      warnings.push_back(fmt::format("{}: {}", Printable(assets_path), problem));
  }
  if (!owners_path.empty()) {
    ASSIGN_OR_RETURN(directory.owners, At("network.owners", Owners::Open(owners_path)));
  }
  return std::make_shared<const Directory>(std::move(directory));
}

void Directory::Describe(v1::Finding& finding) const { SetPeerOwner(*this, finding); }

void Directory::Describe(v1::Activity& activity) const {
  SetPeerOwner(*this, activity);
  const std::optional<IpAddress> host = IpAddress::Parse(activity.host());
  const std::string_view name = host ? assets.NameOf(*host) : "";
  if (!name.empty()) activity.set_host_name(std::string(name));
}

}  // namespace driftgate

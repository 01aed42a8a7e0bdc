#include "tools/setup/drop_in.h"

#include <grp.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/doctor/path_checks.h"

namespace driftgate {
namespace {

struct Grants {
  std::set<std::string> groups;
  std::set<std::string> bound;
  bool opens_home = false;
};

// Adds the file's group if only that may use it. Root's would open far more than logs.
void GrantGroupOf(const std::filesystem::path& path, bool is_passed_through, Grants& grants) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0 || info.st_gid == 0) return;
  const mode_t needed = (is_passed_through ? 0 : S_IROTH) | (S_ISDIR(info.st_mode) ? S_IXOTH : 0);
  if ((info.st_mode & needed) == needed || (info.st_mode >> 3 & needed) != needed) return;
  const group* owner = getgrgid(info.st_gid);  // NOLINT(concurrency-mt-unsafe): one thread asks.
  if (owner != nullptr) grants.groups.insert(owner->gr_name);
}

void GrantReading(const Installation& installation, const std::filesystem::path& path,
                  Grants& grants) {
  std::error_code error;
  // A log's folder is listed for the logs beside it.
  const std::filesystem::path folder =
      std::filesystem::is_directory(path, error) ? path : path.parent_path();
  for (const std::string& log : LogsAt(path))
    GrantGroupOf(log, /*is_passed_through=*/false, grants);
  GrantGroupOf(folder, /*is_passed_through=*/false, grants);

  const std::string hidden = installation.PrivateFolderOf(path);
  if (!hidden.empty()) {
    grants.bound.insert(installation.Unrooted(folder) == hidden ? path : folder);
    grants.opens_home = grants.opens_home || !hidden.ends_with("/tmp");
    return;
  }
  for (auto above = folder.parent_path(); installation.Unrooted(above).has_relative_path();
       above = above.parent_path()) {
    GrantGroupOf(above, /*is_passed_through=*/true, grants);
  }
}

}  // namespace

absl::StatusOr<std::string> DropInFor(const Installation& installation,
                                      const SourceOptions& sources) {
  Grants grants;
  for (const std::string& path : sources.follow_paths) {
    GrantReading(installation, WholePath(path), grants);
    GrantReading(installation, RealPath(path), grants);
  }
  std::string text;
  if (!grants.groups.empty()) {
    text += fmt::format("# To read the logs.\nSupplementaryGroups={}\n",
                        absl::StrJoin(grants.groups, " "));
  }
  if (!grants.bound.empty()) text += "# To see the logs, and nothing else around them.\n";
  if (grants.opens_home) text += "ProtectHome=tmpfs\n";
  for (const std::string& path : grants.bound) {
    if (Printable(path) != path || path.find_first_of("\"'\\:%") != std::string::npos) {
      return InvalidArgument(
          "the service cannot be shown {}, for a sign in its name; rename it, or move it below "
          "/var",
          Quote(path));
    }
    text += fmt::format("BindReadOnlyPaths=\"-{}\"\n", path);
  }
  if (!sources.interfaces.empty()) {
    text +=
        "# To capture.\nAmbientCapabilities=CAP_NET_RAW\nCapabilityBoundingSet=CAP_NET_RAW\n"
        "RestrictAddressFamilies=AF_PACKET AF_NETLINK\n";
  }
  if (const auto collector = SocketAddress::Parse(sources.netflow.listen);
      collector && collector->port > 0 && collector->port < 1024) {
    text +=
        "# To listen below port 1024.\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n"
        "CapabilityBoundingSet=CAP_NET_BIND_SERVICE\n";
  }
  return text.empty() ? ""
                      : "# Written by `driftgate init`, which may replace it.\n[Service]\n" + text;
}

}  // namespace driftgate

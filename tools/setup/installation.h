// Where driftgate is installed, and what its systemd unit lets the daemon see and do.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace driftgate {

// Of driftgated.service and its drop-ins. See systemd.exec(5).
struct ServiceUnit {
  std::string config;
  std::string user;
  std::vector<std::string> groups;
  std::vector<std::string> capabilities;
  std::string protect_home;
  bool private_tmp = false;
  // If so, it can write only below `writable`.
  bool strict = false;
  std::vector<std::string> writable;
  std::vector<std::string> bound;
};

class Installation {
 public:
  // `root` stands for /, and `config` is found if it is empty.
  static Installation Find(const std::string& root, const std::string& config);

  const std::string& config() const { return config_; }
  // Whether that is the configuration which the service reads, or would if it were installed.
  bool is_for_service() const { return is_for_service_; }
  // Absent unless a service is installed and reads that configuration.
  const std::optional<ServiceUnit>& unit() const { return unit_; }
  bool has_root() const { return root_ != "/"; }
  // Whether that service is one of the systemd that runs this machine.
  bool has_systemd() const;

  // Where a path such as /etc/zeek is below the root, and the reverse.
  std::filesystem::path Rooted(const std::filesystem::path& path) const;
  std::filesystem::path Unrooted(const std::filesystem::path& path) const;

  // The folder such as /home or /tmp that `path` is in, if a unit's sandbox can hide it; else "".
  std::string PrivateFolderOf(const std::filesystem::path& path) const;
  // These follow links, and need a unit. The first gives the folder that hides the path, or "".
  std::string WhatHides(const std::string& path) const;
  bool IsBound(const std::string& path) const;
  bool LetsWrite(const std::string& path) const;

 private:
  bool IsBelowAny(const std::filesystem::path& path, const std::vector<std::string>& folders) const;

  std::filesystem::path root_;
  std::string config_;
  bool is_for_service_ = false;
  std::optional<ServiceUnit> unit_;
};

// Absolute, without "." or a last slash; and the same once links are followed.
std::filesystem::path WholePath(const std::filesystem::path& path);
std::filesystem::path RealPath(const std::filesystem::path& path);
bool IsBelow(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace driftgate

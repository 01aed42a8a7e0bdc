// The names of a state directory's files, and keeping other output off them.
#pragma once

#include <string>

#include "lib/base/status.h"

namespace driftgate {

inline constexpr const char* kStoreFile = "state.db";
inline constexpr const char* kSealFile = "state.seal";
inline constexpr const char* kHistoryFile = "history.db";
inline constexpr const char* kLockFile = "lock";

// Fails if `path`, once links are followed, is the store of a state directory or one of the files
// that belong to it. Call it before writing to a path that a user gave.
absl::Status RefuseStateFile(const std::string& path);

// Makes the creation, renaming or removal of `path` outlast a power cut.
absl::Status SyncFolderOf(const std::string& path);

}  // namespace driftgate

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "lib/access/token_list.h"
#include "lib/base/state_files.h"
#include "lib/base/text.h"
#include "lib/history/history_backup.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/runtime/runtime.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"
#include "tools/cli/output.h"

namespace driftgate {
namespace {

absl::Status BackUp(const Cli& cli, const std::string& path) {
  // It holds flow records and the models.
  umask(0077);
  ASSIGN_OR_RETURN(const auto file, DraftFile::Create(path));
  const Client client(cli.server());
  grpc::ClientContext context;
  const auto reader = v1::AdminService::Stub(client.channel()).Backup(&context, {});
  size_t bytes = 0;
  for (v1::BackupResponse piece; reader->Read(&piece); bytes += piece.chunk().size()) {
    if (!piece.warning().empty()) Warn(piece.warning());
    file->Write(piece.chunk());
  }
  RETURN_IF_ERROR(client.Check(reader->Finish()));
  RETURN_IF_ERROR(file->Commit());
  cli.Print({{"file", path}, {"size_bytes", bytes}},
            fmt::format("Wrote {} ({} bytes).\n", Printable(path), bytes));
  return absl::OkStatus();
}

// A history that is there already has flows which the restored sources will read again, so it
// makes way. It is kept, in a folder of its own.
absl::Status PutHistoryInPlace(const std::string& draft, const std::string& directory) {
  namespace fs = std::filesystem;
  const std::string history = directory + "/" + kHistoryFile;
  std::string aside = directory + "/replaced-history-XXXXXX";
  const bool keep = fs::exists(history);
  if (keep) {
    if (mkdtemp(aside.data()) == nullptr) return FileError("create", aside);
    Warn(fmt::format("the history that was there is now in {}", Printable(aside)));
  }
  for (const fs::path file :
       {history, history + "-wal", history + "-shm", Seal::PathFor(history)}) {
    if (keep && fs::exists(file)) fs::rename(file, aside / file.filename());
    fs::remove(file);
  }
  fs::rename(draft, history);
  return absl::OkStatus();
}

struct RestoreCommand {
  std::string backup;
  std::string directory = kDefaultStateDir;
  bool keep_tokens = false;
  bool no_history = false;

  // Copies the backup to `draft`, opens it as a daemon would, and says what it holds.
  absl::StatusOr<Json> Prepare(const std::string& draft, std::vector<std::string>& revoked) const {
    ASSIGN_OR_RETURN(const auto store, Store::OpenCopy(backup, draft));
    AnalystEvidence analyst({}, 0);
    ASSIGN_OR_RETURN(const Runtime runtime, Runtime::Open({}, {}, *store, analyst));
    Json holds = {{"incumbent_version", runtime.controller().incumbent().version}};
    RETURN_IF_ERROR(store->Transact([&](Tables& tables) {
      holds["labels"] = tables.labels.CountLabelled();
      if (!keep_tokens) revoked = RevokeUnlisted(directory, tables.tokens, WallTime());
      return absl::OkStatus();
    }));
    return holds;
  }

  absl::Status Run(const Cli& cli) const {
    namespace fs = std::filesystem;
    umask(0027);
    if (access(backup.c_str(), R_OK) != 0) return FileError("open", backup);
    fs::create_directories(directory);
    const std::string store = directory + "/state.db";
    const std::string lock_path = directory + "/lock";
    ASSIGN_OR_RETURN(const File lock,
                     At("the state directory " + Printable(directory), LockFile(lock_path)));
    if (fs::exists(store) || fs::exists(store + "-wal")) {
      return FailedPrecondition(
          "{} has a store already, which is never replaced; move state.db* away",
          Printable(directory));
    }
    const std::string draft = store + ".restoring";
    const std::string history_draft = directory + "/" + kHistoryFile + ".restoring";
    const auto discard = [&] {
      for (const char* suffix : {"", "-wal", "-shm"}) {
        fs::remove(draft + suffix);
        fs::remove(history_draft + suffix);
      }
    };
    discard();
    std::vector<std::string> revoked;
    absl::StatusOr<Json> holds = Prepare(draft, revoked);
    if (holds.ok() && !no_history) {
      if (const absl::Status status = ExtractHistory(backup, history_draft); !status.ok())
        holds =
            DataLoss("{}; --no-history restores the rest", MessageOf(At("its history", status)));
    }
    // Closing the copy moves its log into it and syncs it, but does not report a failure.
    if (holds.ok() && (fs::exists(draft + "-wal") || fs::exists(history_draft + "-wal")))
      holds = FailedPrecondition("its copy could not be completed; is the disk full?");
    if (!holds.ok()) {
      discard();
      return At(Printable(backup) + " cannot be restored", holds.status());
    }
    // For root, who restores on behalf of the daemon's user.
    if (struct stat owner{}; geteuid() == 0 && stat(directory.c_str(), &owner) == 0) {
      for (const std::string& path : {draft, history_draft, lock_path}) {
        if (fs::exists(path) && lchown(path.c_str(), owner.st_uid, owner.st_gid) != 0)
          return FileError("hand over", path);
      }
    }
    const bool has_history = fs::exists(history_draft);
    if (has_history) RETURN_IF_ERROR(PutHistoryInPlace(history_draft, directory));
    fs::remove(store + "-shm");
    fs::rename(draft, store);
    fs::remove(Seal::PathFor(store));
    RETURN_IF_ERROR(SyncFolderOf(store));
    if (!revoked.empty()) {
      fmt::print(stderr,
                 "driftgate: warning: revoked {}, which {}/state.tokens does not list as in force: "
                 "{}. Make new ones, or restore again with --keep-tokens.\n",
                 Counted(std::ssize(revoked), "token"), Printable(directory), QuoteSome(revoked));
    }
    cli.Print(*holds, fmt::format("Restored model {} and {} to {}{}.\n",
                                  holds->at("incumbent_version").get<int64_t>(),
                                  Counted(holds->at("labels"), "label"), Printable(directory),
                                  has_history ? ", with the history" : ""));
    return absl::OkStatus();
  }
};

}  // namespace

void AddBackupCommands(CLI::App& app, Cli& cli) {
  const auto path = std::make_shared<std::string>();
  CLI::App& backup =
      cli.Add(app, "backup", "Copies the state of a running daemon to a file",
              "  driftgate backup driftgate.backup", [&cli, path] { return BackUp(cli, *path); });
  backup.add_option("FILE", *path, "Where to write it")->required()->type_name("");
  cli.AddServerFlag(backup);

  const auto state = std::make_shared<RestoreCommand>();
  CLI::App& restore =
      cli.Add(app, "restore", "Checks a backup and puts it in an empty state directory",
              "  driftgate restore driftgate.backup --state-dir state", state);
  restore.add_option("FILE", state->backup, "What `driftgate backup` wrote")
      ->required()
      ->type_name("");
  restore
      .add_option("--state-dir", state->directory, "No daemon may be using it [/var/lib/driftgate]")
      ->type_name("DIR");
  restore.add_flag("--keep-tokens", state->keep_tokens,
                   "Leaves all its tokens in force, even any that was revoked since the backup");
  restore.add_flag("--no-history", state->no_history, "Leaves its history of hosts out");
}

}  // namespace driftgate

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "lib/base/text.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/runtime/runtime.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"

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
  for (v1::BackupResponse piece; reader->Read(&piece); bytes += piece.chunk().size())
    file->Write(piece.chunk());
  RETURN_IF_ERROR(client.Check(reader->Finish()));
  RETURN_IF_ERROR(file->Commit());
  cli.Print({{"file", path}, {"size_bytes", bytes}},
            fmt::format("Wrote {} ({} bytes).\n", Printable(path), bytes));
  return absl::OkStatus();
}

// Opens it as a daemon would, and says what it holds.
absl::StatusOr<Json> VerifyStore(const std::string& path) {
  ASSIGN_OR_RETURN(const auto store, Store::Open(path));
  AnalystEvidence analyst({}, 0);
  ASSIGN_OR_RETURN(const Runtime runtime, Runtime::Open({}, {}, *store, analyst));
  Json holds = {{"incumbent_version", runtime.controller().incumbent().version}};
  RETURN_IF_ERROR(store->Transact([&](Tables& tables) {
    holds["labels"] = tables.labels.CountLabelled();
    return absl::OkStatus();
  }));
  return holds;
}

struct RestoreCommand {
  std::string backup;
  std::string directory = kDefaultStateDir;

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
    const auto discard = [&] {
      for (const char* suffix : {"", "-wal", "-shm"}) fs::remove(draft + suffix);
    };
    discard();
    const absl::Status copied =
        Store::BytesOnDisk(backup) == 0 ? DataLoss("it is empty") : Store::Copy(backup, draft);
    const absl::StatusOr<Json> holds = copied.ok() ? VerifyStore(draft) : copied;
    if (!holds.ok()) {
      discard();
      return At(Printable(backup) + " cannot be restored", holds.status());
    }
    // For root, who restores on behalf of the daemon's user.
    if (struct stat owner{}; geteuid() == 0 && stat(directory.c_str(), &owner) == 0) {
      for (const std::string& path : {draft, lock_path}) {
        if (lchown(path.c_str(), owner.st_uid, owner.st_gid) != 0)
          return FileError("hand over", path);
      }
    }
    fs::rename(draft, store);
    cli.Print(*holds, fmt::format("Restored model {} and {} to {}.\n",
                                  holds->at("incumbent_version").get<int64_t>(),
                                  Counted(holds->at("labels"), "label"), Printable(directory)));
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
}

}  // namespace driftgate

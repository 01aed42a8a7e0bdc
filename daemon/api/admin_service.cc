#include <filesystem>
#include <mutex>

#include <absl/strings/ascii.h>

#include "daemon/api/metrics.h"
#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/history_keeper.h"
#include "driftgate/v1/admin_service.grpc.pb.h"
#include "lib/access/token_list.h"
#include "lib/base/codec.h"
#include "lib/base/enum_name.h"
#include "lib/base/file.h"

namespace driftgate {
namespace {

constexpr size_t kMaxTokens = 1000;
constexpr size_t kMaxTokenNameBytes = 64;

// A name has no space, so none can pass for the "name (for somebody)" of another token.
absl::Status CheckNewToken(const v1::CreateTokenRequest& request) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("._@-").find(c) != std::string_view::npos;
  };
  const std::string& name = request.name();
  if (name.empty() || name.size() > kMaxTokenNameBytes || !std::ranges::all_of(name, plain)) {
    return InvalidArgument("{} is not a token's name: 1 to {} letters, digits or the signs . _ @ -",
                           Quote(name), kMaxTokenNameBytes);
  }
  if (request.role() == v1::ROLE_UNSPECIFIED || !v1::Role_IsValid(request.role()))
    return InvalidArgument("the role must be viewer, sensor, analyst or operator");
  return absl::OkStatus();
}

std::optional<v1::Token> TokenNamed(const TokensByHash& tokens, const std::string& name) {
  for (const auto& [hash, token] : tokens) {
    if (token.name() == name) return token;
  }
  return std::nullopt;
}

// A copy that has no name, so that its space returns however the call ends.
template <typename Original>
absl::StatusOr<File> NamelessCopy(const Backend& backend, const Original& original) {
  const std::string copy = backend.store_path + ".backup";
  std::remove(copy.c_str());
  const absl::Status copied = original.BackUp(copy);
  File file(copied.ok() ? std::fopen(copy.c_str(), "rbe") : nullptr);
  const absl::Status status = !copied.ok() || file ? copied : FileError("open", copy);
  std::remove(copy.c_str());
  RETURN_IF_ERROR(status);
  return file;
}

// The state store and then the history. A history that is damaged must not cost the rest its
// backup: it is left out, and `warning` says so.
absl::StatusOr<std::vector<File>> CopyStores(const Backend& backend, std::string& warning) {
  if (backend.checkpointer != nullptr) backend.checkpointer->Sync().IgnoreError();
  std::optional<HistoryKeeper::Pause> pause;
  if (backend.history != nullptr) pause.emplace(*backend.history);
  std::vector<File> copies;
  ASSIGN_OR_RETURN(copies.emplace_back(), NamelessCopy(backend, backend.coordinator));
  if (!pause) return copies;
  absl::StatusOr<File> history = NamelessCopy(backend, *pause);
  if (absl::IsResourceExhausted(history.status())) return history.status();
  if (history.ok()) {
    copies.push_back(*std::move(history));
  } else {
    warning = "the backup has no history: " + MessageOf(history.status());
  }
  return copies;
}

class AdminService final : public GuardedService<v1::AdminService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status GetCaller(grpc::ServerContext* context, const v1::GetCallerRequest* request,
                         v1::Caller* caller) override {
    return Serve(context, *request, [&](const Pass& pass) {
      *caller = pass.caller();
      return absl::OkStatus();
    });
  }

  grpc::Status CreateToken(grpc::ServerContext* context, const v1::CreateTokenRequest* request,
                           v1::CreateTokenResponse* response) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      RETURN_IF_ERROR(CheckNewToken(*request));
      v1::Token& token = *response->mutable_token();
      token.set_name(request->name());
      token.set_role(request->role());
      ASSIGN_OR_RETURN(*token.mutable_created_by(), pass.Author(request->author()));
      ASSIGN_OR_RETURN(*response->mutable_secret(), NewSecret());
      const auto create = [&](Tables& tables, Time now) -> absl::StatusOr<std::string> {
        const TokensByHash tokens = tables.tokens.InForce();
        if (TokenNamed(tokens, token.name())) {
          return absl::AlreadyExistsError(
              fmt::format("a token named {} is in force; revoke it first", Quote(token.name())));
        }
        if (tokens.size() >= kMaxTokens)
          return FailedPrecondition("{} tokens are in force; revoke some", kMaxTokens);
        *token.mutable_create_time() = ToProto(now);
        tables.tokens.Add(token, Sha256(response->secret()));
        return fmt::format("made the {} token {}", EnumName(token.role()), token.name());
      };
      RETURN_IF_ERROR(coordinator().Record(MakeActor(token.created_by()), create));
      return EnforceTokens(backend());
    });
  }

  grpc::Status ListTokens(grpc::ServerContext* context, const v1::ListTokensRequest* request,
                          v1::ListTokensResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request, std::bind_front(&TokenTable::List, &tables.tokens), &v1::Token::id,
                      *response->mutable_tokens(), *response);
    });
  }

  grpc::Status RevokeToken(grpc::ServerContext* context, const v1::RevokeTokenRequest* request,
                           v1::Token* revoked) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string author, pass.Author(request->author()));
      const auto revoke = [&](Tables& tables, Time now) -> absl::StatusOr<std::string> {
        const auto token = TokenNamed(tables.tokens.InForce(), request->name());
        if (!token) {
          return NotFound("no token named {} is in force; `driftgate tokens` lists them",
                          Quote(request->name()));
        }
        *revoked = *token;
        *revoked->mutable_revoke_time() = ToProto(now);
        revoked->set_revoked_by(author);
        tables.tokens.Update(*revoked);
        return "revoked the token " + revoked->name();
      };
      RETURN_IF_ERROR(coordinator().Record(MakeActor(author), revoke));
      return EnforceTokens(backend());
    });
  }

  grpc::Status GetMetrics(grpc::ServerContext* context, const v1::GetMetricsRequest* request,
                          v1::Metrics* metrics) override {
    return Serve(context, *request, [&](const Pass&) -> absl::Status {
      ASSIGN_OR_RETURN(const v1::DaemonStatus status, backend().status());
      Sensor& sensor = backend().sensor;
      MetricCounts counts{.flows = sensor.flows(),
                          .alerting_flows = sensor.alerts(),
                          .alerts = backend().incidents.alerts(),
                          .suppressed_flows = sensor.suppressed_flows(),
                          .refusals = backend().access.refusals()};
      if (status.role() == v1::DAEMON_ROLE_COORDINATOR) {
        // Its windows are synced, so these never fall.
        counts.flows = status.flows();
        counts.alerting_flows = status.alerts();
      }
      RETURN_IF_ERROR(coordinator().Read([&](const Tables&, const Controller& controller) {
        counts.proposals = controller.state().last_proposal_id();
        return absl::OkStatus();
      }));
      metrics->set_text(MetricsText(status, counts, WallTime()));
      return absl::OkStatus();
    });
  }

  grpc::Status Backup(grpc::ServerContext* context, const v1::BackupRequest* request,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      const std::unique_lock alone(backing_up_, std::try_to_lock);
      if (!alone) return FailedPrecondition("another backup is under way");
      v1::BackupResponse response;
      ASSIGN_OR_RETURN(const std::vector<File> copies,
                       CopyStores(backend(), *response.mutable_warning()));
      std::string& chunk = *response.mutable_chunk();
      for (auto copy = copies.begin(); copy != copies.end();) {
        RETURN_IF_ERROR(pass.Check());
        chunk.resize(kChunkBytes);
        chunk.resize(std::fread(chunk.data(), 1, chunk.size(), copy->get()));
        if (std::ferror(copy->get()) != 0) return FileError("read", "the copy of the store");
        if (chunk.empty()) {
          ++copy;
        } else if (!writer->Write(response)) {
          break;
        }
        response.clear_warning();
      }
      return absl::OkStatus();
    });
  }

 private:
  std::mutex backing_up_;
};

}  // namespace

absl::Status EnforceTokens(const Backend& backend) {
  return backend.coordinator.Write([&](const Tables& tables) {
    const TokensByHash tokens = tables.tokens.InForce();
    backend.access.SetTokens(tokens);
    SaveTokenList(std::filesystem::path(backend.store_path).parent_path(), tokens);
    return absl::OkStatus();
  });
}

std::unique_ptr<grpc::Service> MakeAdminService(const Backend& backend) {
  return std::make_unique<AdminService>(backend);
}

}  // namespace driftgate

// The gRPC services, on the synchronous API.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>

#include "daemon/access/access.h"
#include "daemon/roles/checkpointer.h"
#include "daemon/roles/incident_keeper.h"
#include "daemon/sources/source_health.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

class HistoryKeeper;
class IntelKeeper;
class LearnerKeeper;

// What the services work on. It must outlive them.
struct Backend {
  Access& access;
  IntelKeeper& intel;
  Coordinator& coordinator;
  IncidentKeeper& incidents;
  Sensor& sensor;
  // Null in a fleet's coordinator.
  Checkpointer* checkpointer;
  std::function<absl::StatusOr<v1::DaemonStatus>()> status;
  std::string store_path;
  // These two are null in a fleet's sensor.
  HistoryKeeper* history;
  LearnerKeeper* learner;
};

std::unique_ptr<grpc::Service> MakeLabelService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeAnalystService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeAnswerService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeModelService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeAlertService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeIncidentService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeIndicatorService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeHistoryService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeAdminService(const Backend& backend);

// These put what is stored in force. They do so on the coordinator's thread, so of two changes at
// once the last that was stored holds.
absl::Status EnforceSuppressions(Coordinator& coordinator, Sensor& sensor);
absl::Status EnforceTokens(const Backend& backend);

// So that a client that has just sent flows finds the questions about them.
void AskAboutLatestFlows(const Backend& backend);

// Adds what `network.assets` and `network.owners` say of its activity.
void NameActivity(const Backend& backend, v1::LabelRequest& question);

using Pass = Access::Pass;

// Asks `access` about the call whose request is of this type: FreezeRequest is Freeze's.
absl::StatusOr<Pass> Admit(Access& access, grpc::ServerContext& context,
                           const google::protobuf::Descriptor& request);

// Abseil's codes are gRPC's.
grpc::Status ToGrpc(const absl::Status& status);

// The base of every service. Handlers run only for a caller who may make the call.
template <typename Generated>
class GuardedService : public Generated::Service {
 public:
  explicit GuardedService(Backend backend) : backend_(std::move(backend)) {}

 protected:
  const Backend& backend() const { return backend_; }
  Coordinator& coordinator() const { return backend_.coordinator; }

  template <typename Request, typename Handler>
  grpc::Status Serve(grpc::ServerContext* context, const Request&, Handler handler) const {
    const absl::StatusOr<Pass> pass = Admit(backend_.access, *context, *Request::descriptor());
    if (pass.ok() && backend_.checkpointer != nullptr) backend_.checkpointer->AwaitWindows();
    return ToGrpc(pass.ok() ? handler(*pass) : pass.status());
  }

  // For a call that only reads the store.
  template <typename Request>
  grpc::Status Read(grpc::ServerContext* context, const Request& request,
                    const Coordinator::Reader& read) const {
    return Serve(context, request, [&](const Pass&) { return coordinator().Read(read); });
  }

 private:
  const Backend backend_;
};

}  // namespace driftgate

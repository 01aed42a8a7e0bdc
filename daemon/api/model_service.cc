#include <limits>
#include <vector>

#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "driftgate/v1/model_service.grpc.pb.h"
#include "lib/fleet/sensor_list.h"
#include "lib/registry/timeline.h"

namespace driftgate {
namespace {

using grpc::ServerContext;

// How soon a watcher that has gone away is noticed.
constexpr Duration kWatchInterval = std::chrono::milliseconds(500);

absl::StatusOr<v1::Actor> ActorOf(const Pass& pass, const v1::Actor& claimed) {
  RETURN_IF_ERROR(CheckLength("actor.reason", claimed.reason(), kMaxReasonBytes));
  ASSIGN_OR_RETURN(const std::string name, pass.Author(claimed.name()));
  return MakeActor(name, claimed.reason());
}

absl::StatusOr<int64_t> VersionOrIncumbent(int64_t version, const Controller& controller) {
  if (version != 0) return version;
  if (!controller.incumbent()) return NotFound("the daemon has no model");
  return controller.incumbent().version;
}

absl::StatusOr<VersionedModel> LoadUnlessZero(int64_t version, const Tables& tables) {
  return version == 0 ? VersionedModel() : tables.registry.LoadModel(version);
}

class ModelService final : public GuardedService<v1::ModelService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest* request,
                         v1::DaemonStatus* status) override {
    return Serve(context, *request, [&](const Pass&) -> absl::Status {
      ASSIGN_OR_RETURN(*status, backend().status());
      if (status->has_fleet() && !request->all_sensors())
        ShortenSensorList(*status->mutable_fleet());
      return absl::OkStatus();
    });
  }

  grpc::Status ListModels(ServerContext* context, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* response) override {
    return Read(context, *request,
                [&](const Tables& tables, const Controller& controller) -> absl::Status {
                  RETURN_IF_ERROR(
                      FillPage(*request, std::bind_front(&Registry::ListModels, &tables.registry),
                               &v1::ModelInfo::version, *response->mutable_models(), *response));
                  for (v1::ModelInfo& info : *response->mutable_models()) {
                    info.set_serving(info.version() == controller.incumbent().version);
                  }
                  return absl::OkStatus();
                });
  }

  grpc::Status GetModel(ServerContext* context, const v1::GetModelRequest* request,
                        v1::ModelInfo* info) override {
    return Read(context, *request,
                [&](const Tables& tables, const Controller& controller) -> absl::Status {
                  ASSIGN_OR_RETURN(const int64_t version,
                                   VersionOrIncumbent(request->version(), controller));
                  ASSIGN_OR_RETURN(*info, tables.registry.ModelInfo(version));
                  info->set_serving(version == controller.incumbent().version);
                  return absl::OkStatus();
                });
  }

  grpc::Status ExportModel(ServerContext* context, const v1::ExportModelRequest* request,
                           grpc::ServerWriter<v1::ExportModelResponse>* writer) override {
    return Serve(context, *request, [&](const Pass&) -> absl::Status {
      VersionedModel stored;
      RETURN_IF_ERROR(coordinator().Read([&](const Tables& tables,
                                             const Controller& controller) -> absl::Status {
        ASSIGN_OR_RETURN(const int64_t version, VersionOrIncumbent(request->version(), controller));
        ASSIGN_OR_RETURN(stored, tables.registry.LoadModel(version));
        return absl::OkStatus();
      }));
      ASSIGN_OR_RETURN(const ModelPtr model,
                       request->strip_evidence() ? stored.model->Stripped() : stored.model);
      v1::ExportModelResponse response;
      for (size_t at = 0; at < model->bytes().size(); at += kChunkBytes) {
        response.set_chunk(model->bytes().substr(at, kChunkBytes));
        if (!writer->Write(response)) break;
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ImportModel(ServerContext* context,
                           grpc::ServerReader<v1::ImportModelRequest>* reader,
                           v1::ActionResult* result) override {
    v1::ImportModelRequest request;
    return Serve(context, request, [&](const Pass& pass) -> absl::Status {
      Import import;
      std::string bytes;
      for (; reader->Read(&request); bytes += request.chunk()) {
        if (bytes.empty() && request.has_actor()) import.actor = request.actor();
        if (bytes.size() + request.chunk().size() > kMaxBundleBytes) {
          return InvalidArgument("the bundle is over the limit of {} MiB", kMaxBundleBytes >> 20);
        }
      }
      RETURN_IF_ERROR(pass.Check());
      ASSIGN_OR_RETURN(import.actor, ActorOf(pass, import.actor));
      absl::StatusOr<ModelPtr> model = Model::FromBytes(std::move(bytes));
      // The damage is in the request, not in the daemon's data.
      if (!model.ok()) return absl::InvalidArgumentError(model.status().message());
      import.model = *std::move(model);
      const v1::FeatureSchema& schema = import.model->schema();
      RETURN_IF_ERROR(RequireSameFeatures(schema, backend().sensor.Adopt(schema)));
      ASSIGN_OR_RETURN(*result, coordinator().Act(import));
      return absl::OkStatus();
    });
  }

  grpc::Status ListProposals(ServerContext* context, const v1::ListProposalsRequest* request,
                             v1::ListProposalsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request, std::bind_front(&Registry::ListProposals, &tables.registry),
                      &v1::Proposal::id, *response->mutable_proposals(), *response);
    });
  }

  grpc::Status GetProposal(ServerContext* context, const v1::GetProposalRequest* request,
                           v1::Proposal* proposal) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(*proposal, tables.registry.Proposal(request->id()));
      return absl::OkStatus();
    });
  }

  grpc::Status ListWindows(ServerContext* context, const v1::ListWindowsRequest* request,
                           v1::ListWindowsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request, std::bind_front(&WindowTable::ListSummaries, &tables.windows),
                      &v1::WindowSummary::number, *response->mutable_windows(), *response);
    });
  }

  grpc::Status GetTimeline(ServerContext* context, const v1::GetTimelineRequest* request,
                           v1::Timeline* timeline) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(*timeline, MakeTimeline(*request, tables.windows, tables.registry));
      return absl::OkStatus();
    });
  }

  grpc::Status WatchEvents(ServerContext* context, const v1::WatchEventsRequest* request,
                           grpc::ServerWriter<v1::Event>* writer) override {
    int64_t sequence = request->after_sequence();
    std::vector<v1::Event> events;
    bool from_now = !request->has_after_sequence();
    const auto read_more = [&](const Tables& tables, const Controller&) {
      if (std::exchange(from_now, false)) sequence = tables.events.LastSequence();
      events = tables.events.After(sequence, kMaxPageSize);
      return absl::OkStatus();
    };
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      while (!context->IsCancelled()) {
        RETURN_IF_ERROR(coordinator().Read(read_more));
        RETURN_IF_ERROR(pass.Check());
        for (const v1::Event& event : events) {
          if (!writer->Write(event)) return absl::OkStatus();
          sequence = event.sequence();
        }
        if (!events.empty()) continue;
        if (request->stop_at_end()) break;
        if (!coordinator().AwaitEvent(sequence, kWatchInterval))
          return absl::UnavailableError("the daemon is stopping");
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Retrain(ServerContext* context, const v1::RetrainRequest* request,
                       v1::ActionResult* result) override {
    return Act(context, *request, driftgate::Retrain{}, *result);
  }

  grpc::Status Promote(ServerContext* context, const v1::PromoteRequest* request,
                       v1::ActionResult* result) override {
    return Act(context, *request, driftgate::Promote{}, *result,
               [&](const Controller&) { return request->version(); });
  }

  grpc::Status Reject(ServerContext* context, const v1::RejectRequest* request,
                      v1::ActionResult* result) override {
    return Act(context, *request, driftgate::Reject{.proposal_id = request->proposal_id()},
               *result);
  }

  grpc::Status Rollback(ServerContext* context, const v1::RollbackRequest* request,
                        v1::ActionResult* result) override {
    return Act(context, *request, driftgate::Rollback{}, *result, &Controller::rollback_version);
  }

  grpc::Status Freeze(ServerContext* context, const v1::FreezeRequest* request,
                      v1::ActionResult* result) override {
    return Act(context, *request, driftgate::Freeze{.frozen = true}, *result);
  }

  grpc::Status Unfreeze(ServerContext* context, const v1::UnfreezeRequest* request,
                        v1::ActionResult* result) override {
    return Act(context, *request, driftgate::Freeze{.frozen = false}, *result);
  }

 private:
  // Gives `action` its actor and, if it has a model, the one whose version `version_of` tells.
  template <typename Request, typename Action>
  grpc::Status Act(ServerContext* context, const Request& request, Action action,
                   v1::ActionResult& result,
                   const std::function<int64_t(const Controller&)>& version_of = nullptr) {
    const auto make = [&]([[maybe_unused]] const Tables& tables,
                          [[maybe_unused]] const Controller& controller) -> absl::StatusOr<Event> {
      if constexpr (requires { action.model; }) {
        ASSIGN_OR_RETURN(action.model, LoadUnlessZero(version_of(controller), tables));
      }
      return action;
    };
    return Serve(context, request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(action.actor, ActorOf(pass, request.actor()));
      ASSIGN_OR_RETURN(result, coordinator().Act(make));
      return absl::OkStatus();
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(const Backend& backend) {
  return std::make_unique<ModelService>(backend);
}

}  // namespace driftgate

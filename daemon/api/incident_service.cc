#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/learner_keeper.h"
#include "driftgate/v1/incident_service.grpc.pb.h"

namespace driftgate {
namespace {

class IncidentService final : public GuardedService<v1::IncidentService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ListIncidents(grpc::ServerContext* context, const v1::ListIncidentsRequest* request,
                             v1::ListIncidentsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(const int size, PageSize(request->page_size()));
      ASSIGN_OR_RETURN(*response, tables.incidents.List(*request, size));
      return absl::OkStatus();
    });
  }

  grpc::Status GetIncident(grpc::ServerContext* context, const v1::GetIncidentRequest* request,
                           v1::Incident* incident) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      std::optional<v1::Incident> found = tables.incidents.Find(request->id());
      if (!found) return NoSuchIncident(request->id());
      *incident = *std::move(found);
      return absl::OkStatus();
    });
  }

  grpc::Status ConfirmIncident(grpc::ServerContext* context,
                               const v1::ConfirmIncidentRequest* request,
                               v1::Incident* incident) override {
    return Change(context, *request, {.state = v1::INCIDENT_STATE_CONFIRMED}, *incident);
  }

  grpc::Status DismissIncident(grpc::ServerContext* context,
                               const v1::DismissIncidentRequest* request,
                               v1::Incident* incident) override {
    return Change(context, *request, {.state = v1::INCIDENT_STATE_DISMISSED}, *incident);
  }

  grpc::Status CloseIncident(grpc::ServerContext* context, const v1::CloseIncidentRequest* request,
                             v1::Incident* incident) override {
    return Change(context, *request, {.state = v1::INCIDENT_STATE_CLOSED}, *incident);
  }

  grpc::Status ReopenIncident(grpc::ServerContext* context,
                              const v1::ReopenIncidentRequest* request,
                              v1::Incident* incident) override {
    return Change(context, *request, {.state = v1::INCIDENT_STATE_OPEN}, *incident);
  }

  grpc::Status AssignIncident(grpc::ServerContext* context,
                              const v1::AssignIncidentRequest* request,
                              v1::Incident* incident) override {
    return Change(context, *request, {.owner = request->owner()}, *incident);
  }

  grpc::Status NoteIncident(grpc::ServerContext* context, const v1::NoteIncidentRequest* request,
                            v1::Incident* incident) override {
    return Change(context, *request, {}, *incident);
  }

 private:
  template <typename Request>
  grpc::Status Change(grpc::ServerContext* context, const Request& request, IncidentAction action,
                      v1::Incident& incident) {
    return Serve(context, request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(action.author, pass.Author(request.author()));
      action.note = request.note();
      ASSIGN_OR_RETURN(incident, backend().incidents.Act(request.id(), action));
      if (!action.state) return absl::OkStatus();
      return backend().learner->Step([&](ActivityLearner& learner, Time now) {
        AnswerForIncident(incident, action.author, learner, now);
        return absl::OkStatus();
      });
    });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeIncidentService(const Backend& backend) {
  return std::make_unique<IncidentService>(backend);
}

}  // namespace driftgate

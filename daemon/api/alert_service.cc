#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "driftgate/v1/alert_service.grpc.pb.h"

namespace driftgate {
namespace {

constexpr size_t kMaxSuppressions = 1000;
constexpr Duration kLongestSuppression = std::chrono::days(366);

absl::Status CheckSuppression(const v1::Suppression& suppression, Time now) {
  RETURN_IF_ERROR(CheckLength("reason", suppression.reason(), kMaxReasonBytes));
  RETURN_IF_ERROR(Suppression::FromProto(suppression).status());
  const Duration left =
      std::chrono::seconds(suppression.expire_time().seconds()) - now.time_since_epoch();
  if (left > Duration() && left <= kLongestSuppression) return absl::OkStatus();
  return InvalidArgument("a suppression must expire within the year to come");
}

class AlertService final : public GuardedService<v1::AlertService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ListAlerts(grpc::ServerContext* context, const v1::ListAlertsRequest* request,
                          v1::ListAlertsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      RETURN_IF_ERROR(FillPage(*request, std::bind_front(&AlertTable::List, &tables.alerts),
                               &v1::Alert::id, *response->mutable_alerts(), *response));
      for (v1::Alert& alert : *response->mutable_alerts()) {
        v1::FlowEntry entry;
        *entry.mutable_verdict() = alert.verdict();
        tables.labels.Describe(entry);
        alert.set_label(entry.label());
      }
      return absl::OkStatus();
    });
  }

  grpc::Status TestOutputs(grpc::ServerContext* context, const v1::TestOutputsRequest* request,
                           v1::TestOutputsResponse* response) override {
    return Serve(context, *request, [&](const Pass&) {
      *response = backend().incidents.outputs().Test();
      if (!response->outputs().empty()) return absl::OkStatus();
      return FailedPrecondition(
          "alerts go nowhere; set alerts.webhooks, alerts.syslog_servers or alerts.file, and "
          "reload");
    });
  }

  grpc::Status CreateSuppression(grpc::ServerContext* context,
                                 const v1::CreateSuppressionRequest* request,
                                 v1::Suppression* created) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      *created = request->suppression();
      ASSIGN_OR_RETURN(*created->mutable_author(), pass.Author(created->author()));
      const auto create = [&](Tables& tables, Time now) -> absl::StatusOr<std::string> {
        RETURN_IF_ERROR(CheckSuppression(*created, now));
        if (tables.alerts.InForce(now).size() >= kMaxSuppressions)
          return FailedPrecondition("{} suppressions are in force; end some", kMaxSuppressions);
        created->clear_id();
        created->mutable_expire_time()->clear_nanos();
        *created->mutable_create_time() = ToProto(now);
        if (!created->kind().empty())
          created->set_kind(std::string(FindKind(created->kind()).value()->name));
        tables.alerts.Put(*created);
        return fmt::format("made suppression {}, until {}", created->id(),
                           FormatTime(FromProto(created->expire_time())));
      };
      return Change(MakeActor(created->author(), created->reason()), create);
    });
  }

  grpc::Status ListSuppressions(grpc::ServerContext* context,
                                const v1::ListSuppressionsRequest* request,
                                v1::ListSuppressionsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request, std::bind_front(&AlertTable::InForce, &tables.alerts, WallTime()),
                      &v1::Suppression::id, *response->mutable_suppressions(), *response);
    });
  }

  grpc::Status EndSuppression(grpc::ServerContext* context,
                              const v1::EndSuppressionRequest* request,
                              v1::Suppression* ended) override {
    const auto end = [&](Tables& tables, Time now) -> absl::StatusOr<std::string> {
      const std::vector<v1::Suppression> all = tables.alerts.InForce(now);
      const auto found = std::ranges::find(all, request->id(), &v1::Suppression::id);
      if (found == all.end()) {
        return NotFound("no suppression {} is in force; `driftgate suppressions` lists them",
                        request->id());
      }
      *ended = *found;
      *ended->mutable_expire_time() = ToProto(now);
      tables.alerts.Put(*ended);
      return fmt::format("ended suppression {}", ended->id());
    };
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string author, pass.Author(request->author()));
      return Change(MakeActor(author), end);
    });
  }

 private:
  absl::Status Change(const v1::Actor& actor, const Coordinator::UserChange& change) {
    RETURN_IF_ERROR(coordinator().Record(actor, change));
    return EnforceSuppressions(backend().coordinator, backend().sensor);
  }
};

}  // namespace

absl::Status EnforceSuppressions(Coordinator& coordinator, Sensor& sensor) {
  return coordinator.Write([&](const Tables& tables) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Suppression> suppressions,
                     Suppression::FromProtos(tables.alerts.InForce(WallTime())));
    sensor.SetSuppressions(suppressions);
    return absl::OkStatus();
  });
}

std::unique_ptr<grpc::Service> MakeAlertService(const Backend& backend) {
  return std::make_unique<AlertService>(backend);
}

}  // namespace driftgate

#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/history_keeper.h"
#include "daemon/roles/intel_keeper.h"
#include "daemon/roles/learner_keeper.h"
#include "driftgate/v1/history_service.grpc.pb.h"
#include "lib/history/activity_filter.h"

namespace driftgate {
namespace {

class HistoryService final : public GuardedService<v1::HistoryService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ListActivities(grpc::ServerContext* context,
                              const v1::ListActivitiesRequest* request,
                              v1::ListActivitiesResponse* response) override {
    const auto list = [&](const ActivitySearch& search) -> absl::Status {
      ASSIGN_OR_RETURN(const int size, PageSize(request->page_size()));
      ASSIGN_OR_RETURN(*response, search.List(*request, size));
      for (v1::Activity& activity : *response->mutable_activities())
        backend().learner->Describe(activity);
      const std::shared_ptr<const Directory> directory = backend().intel.directory();
      for (v1::Activity& activity : *response->mutable_activities()) directory->Describe(activity);
      return absl::OkStatus();
    };
    return Search(context, *request, request->page_token().empty(), list, *response);
  }

  grpc::Status ListActivityHours(grpc::ServerContext* context,
                                 const v1::ListActivityHoursRequest* request,
                                 v1::ListActivityHoursResponse* response) override {
    const auto list = [&](const ActivitySearch& search) -> absl::Status {
      ASSIGN_OR_RETURN(*response, search.Hours(*request));
      return absl::OkStatus();
    };
    return Search(context, *request, /*catch_up=*/true, list, *response);
  }

 private:
  // With `catch_up`, a client finds the flows that it has just sent.
  template <typename Request, typename Response>
  grpc::Status Search(grpc::ServerContext* context, const Request& request, bool catch_up,
                      const std::function<absl::Status(const ActivitySearch&)>& search,
                      Response& response) {
    return Serve(context, request, [&](const Pass&) -> absl::Status {
      RETURN_IF_ERROR(ActivityFilter::Of(request).status());
      const std::optional<std::string> warning = catch_up ? CatchUp() : std::nullopt;
      RETURN_IF_ERROR(backend().history->Search(search));
      if (warning) response.set_warning(*warning);
      return absl::OkStatus();
    });
  }

  std::optional<std::string> CatchUp() {
    Checkpointer* const checkpointer = backend().checkpointer;
    const absl::Status stored = checkpointer != nullptr ? checkpointer->Sync() : absl::OkStatus();
    if (!stored.ok()) return "the latest flows are missing: " + MessageOf(stored);
    return backend().history->CatchUp();
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHistoryService(const Backend& backend) {
  return std::make_unique<HistoryService>(backend);
}

}  // namespace driftgate

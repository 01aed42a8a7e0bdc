#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/history_keeper.h"
#include "daemon/roles/learner_keeper.h"
#include "driftgate/v1/answer_service.grpc.pb.h"
#include "lib/base/enum_name.h"

namespace driftgate {
namespace {

class AnswerService final : public GuardedService<v1::AnswerService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ListAnswers(grpc::ServerContext* context, const v1::ListAnswersRequest* request,
                           v1::ListAnswersResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request,
                      std::bind_front(&LearnerTable::ListAnswers, LearnerTable(tables.db)),
                      &v1::Answer::id, *response->mutable_answers(), *response);
    });
  }

  grpc::Status CreateAnswer(grpc::ServerContext* context, const v1::CreateAnswerRequest* request,
                            v1::Answer* answer) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      if (!IsKnown(request->label())) return InvalidArgument("the label must be benign or attack");
      ASSIGN_OR_RETURN(*answer->mutable_author(), pass.Author(request->author()));
      ASSIGN_OR_RETURN(*answer->mutable_activity(), FindActivity(request->activity_id()));
      RETURN_IF_ERROR(CheckScope(request->scope(), answer->activity()));
      answer->set_label(request->label());
      answer->set_scope(std::max(request->scope(), v1::SCOPE_ACTIVITY));
      return backend().learner->Step([&](ActivityLearner& learner, Time now) {
        *answer->mutable_create_time() = ToProto(now);
        *answer = learner.Answer(*answer, now);
        return absl::OkStatus();
      });
    });
  }

  grpc::Status RetractAnswer(grpc::ServerContext* context, const v1::RetractAnswerRequest* request,
                             v1::Answer* answer) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string author, pass.Author(request->author()));
      RETURN_IF_ERROR(backend().learner->Step([&](ActivityLearner& learner, Time now) {
        std::optional<v1::Answer> ended = learner.Retract(request->id(), "by " + author, now);
        if (!ended)
          return NotFound("answer {} is not in force; `driftgate answers` lists them",
                          request->id());
        *answer = *std::move(ended);
        return absl::OkStatus();
      }));
      if (!answer->has_flow_id()) return absl::OkStatus();
      return coordinator().Relabel([&](Tables& tables, const Controller&, Time now) {
        tables.labels.Add(answer->flow_id(), v1::LABEL_UNSPECIFIED,
                          {v1::LABEL_SOURCE_ANALYST, author, now});
        return absl::OkStatus();
      });
    });
  }

  grpc::Status ListActivityProposals(grpc::ServerContext* context,
                                     const v1::ListActivityProposalsRequest* request,
                                     v1::ListActivityProposalsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request,
                      std::bind_front(&LearnerTable::ListProposals, LearnerTable(tables.db)),
                      &v1::Proposal::id, *response->mutable_proposals(), *response);
    });
  }

  grpc::Status ChangeActivityModel(grpc::ServerContext* context,
                                   const v1::ChangeActivityModelRequest* request,
                                   v1::LearningStatus* status) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string author, pass.Author(request->author()));
      RETURN_IF_ERROR(backend().learner->Step([&](ActivityLearner& learner, Time now) {
        switch (request->change()) {
          case v1::MODEL_CHANGE_PROMOTE:
            return learner.Approve();
          case v1::MODEL_CHANGE_REJECT:
            return learner.Reject(Printable(author) + " rejected it", now);
          case v1::MODEL_CHANGE_ROLLBACK:
            return learner.RollBack(now);
          default:
            return InvalidArgument("the change must be promote, reject or rollback");
        }
      }));
      *status = backend().learner->Describe();
      return coordinator().Record(MakeActor(author), [&](Tables&, Time) {
        return fmt::format("changed the activity model: {}", EnumName(request->change()));
      });
    });
  }

 private:
  absl::StatusOr<v1::Activity> FindActivity(const std::string& id) {
    if (id.empty())
      return InvalidArgument("activity_id is missing; `driftgate activities` gives it");
    AskAboutLatestFlows(backend());
    if (std::optional<v1::Activity> known = backend().learner->FindActivity(id)) return *known;
    backend().history->CatchUp();
    v1::ListActivitiesRequest request;
    request.set_id(id);
    v1::ListActivitiesResponse found;
    RETURN_IF_ERROR(backend().history->Search([&](const ActivitySearch& search) -> absl::Status {
      ASSIGN_OR_RETURN(found, search.List(request, 1));
      return absl::OkStatus();
    }));
    if (found.activities().empty())
      return NotFound("the history has no activity {}; `driftgate activities` gives ids",
                      Quote(id));
    // The history counts further back than a sensor does, so its counts are no measure of change.
    v1::Activity activity = found.activities(0);
    activity.clear_flows();
    return activity;
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAnswerService(const Backend& backend) {
  return std::make_unique<AnswerService>(backend);
}

}  // namespace driftgate

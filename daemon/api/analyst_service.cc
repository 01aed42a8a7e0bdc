#include <algorithm>
#include <mutex>

#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/learner_keeper.h"
#include "driftgate/v1/analyst_service.grpc.pb.h"
#include "lib/labels/holds.h"
#include "lib/labels/opinions.h"
#include "lib/learn/disagreements.h"
#include "lib/learn/learner_table.h"

namespace driftgate {
namespace {

constexpr int kMaxSkipped = kMaxItems;

// About flows, and then about activities. Every open console asks every few seconds.
std::vector<v1::Disagreement> AllDisagreements(SQLite::Database& db) {
  constexpr int kAnswersCompared = 200;
  constexpr size_t kMostListed = 20;
  std::vector<v1::Disagreement> all = Disagreements(db);
  for (v1::Disagreement& one :
       DisagreementsAmong(LearnerTable(db).ListAnswers(INT64_MAX, kAnswersCompared))) {
    const bool listed = !one.flow_id().empty() &&
                        std::ranges::count(all, one.flow_id(), &v1::Disagreement::flow_id) > 0;
    if (!listed && all.size() < kMostListed) all.push_back(std::move(one));
  }
  return all;
}

class AnalystService final : public GuardedService<v1::AnalystService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ClaimQuestion(grpc::ServerContext* context, const v1::ClaimQuestionRequest* request,
                             v1::ClaimQuestionResponse* response) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string analyst, pass.Author(request->author()));
      if (request->skip_size() > kMaxSkipped)
        return InvalidArgument("skip has more than {} flow ids", kMaxSkipped);
      AskAboutLatestFlows(backend());
      std::vector<std::string> skip(request->skip().begin(), request->skip().end());
      const std::lock_guard lock(mutex_);
      return coordinator().Read([&](const Tables& tables, const Controller&) {
        while (auto question = holds_.Claim(analyst, skip, tables.requests, WallTime())) {
          backend().learner->Describe(*question, tables.labels);
          NameActivity(backend(), *question);
          if (!question->has_not_for() || question->not_for() != analyst) {
            *response->mutable_request() = *std::move(question);
            break;
          }
          skip.push_back(question->flow_id());
        }
        return absl::OkStatus();
      });
    });
  }

  grpc::Status ReleaseQuestion(grpc::ServerContext* context,
                               const v1::ReleaseQuestionRequest* request,
                               v1::ReleaseQuestionResponse*) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string analyst, pass.Author(request->author()));
      const std::lock_guard lock(mutex_);
      holds_.Release(analyst);
      return absl::OkStatus();
    });
  }

  grpc::Status GetTeamwork(grpc::ServerContext* context, const v1::GetTeamworkRequest* request,
                           v1::Teamwork* teamwork) override {
    return Serve(context, *request, [&](const Pass&) {
      const std::lock_guard lock(mutex_);
      return coordinator().Read([&](const Tables& tables, const Controller&) {
        for (v1::QuestionHold& hold : holds_.List(tables.requests, WallTime()))
          *teamwork->add_holds() = std::move(hold);
        for (v1::Disagreement& disagreement : AllDisagreements(tables.db))
          *teamwork->add_disagreements() = std::move(disagreement);
        teamwork->set_is_open(tables.requests.IsOpen(request->flow_id()));
        return absl::OkStatus();
      });
    });
  }

  grpc::Status GetContributors(grpc::ServerContext* context,
                               const v1::GetContributorsRequest* request,
                               v1::Contributors* contributors) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(const v1::Proposal proposal, tables.registry.Proposal(request->id()));
      *contributors = ContributorsTo(tables.db, proposal.id(), proposal.challenger_version());
      return absl::OkStatus();
    });
  }

 private:
  // Taken before the store is read, so that no hold is judged by a snapshot older than itself.
  std::mutex mutex_;
  QuestionHolds holds_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAnalystService(const Backend& backend) {
  return std::make_unique<AnalystService>(backend);
}

}  // namespace driftgate

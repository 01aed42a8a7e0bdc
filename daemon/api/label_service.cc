#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/learner_keeper.h"
#include "driftgate/v1/label_service.grpc.pb.h"
#include "lib/labels/answers.h"
#include "lib/labels/bulk_labels.h"
#include "lib/labels/import.h"
#include "lib/labels/lookup.h"

namespace driftgate {
namespace {

constexpr size_t kMaxRuleBytes = 64 << 10;

// A token of two numbers, which an empty one leaves as they are.
absl::Status ParsePageToken(const std::string& token, int64_t& first, int64_t& second) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(token, absl::MaxSplits(':', 1));
  const bool valid = token.empty() || (absl::SimpleAtoi(parts.first, &first) &&
                                       absl::SimpleAtoi(parts.second, &second) &&
                                       first < std::numeric_limits<int64_t>::max());
  return valid ? absl::OkStatus() : BadPageToken(token);
}

absl::StatusOr<v1::Retraction> WithIncumbent(absl::StatusOr<v1::Retraction> retraction,
                                             const Controller& controller) {
  if (!retraction.ok()) return retraction;
  retraction->set_includes_incumbent(
      std::ranges::count(retraction->model_versions(), controller.incumbent().version) > 0);
  return retraction;
}

class LabelService final : public GuardedService<v1::LabelService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ListLabelRequests(grpc::ServerContext* context,
                                 const v1::ListLabelRequestsRequest* request,
                                 v1::ListLabelRequestsResponse* response) override {
    const auto list = [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(const int size, PageSize(request->page_size()));
      RequestCursor cursor;
      RETURN_IF_ERROR(ParsePageToken(request->page_token(), cursor.purpose, cursor.id));
      for (OpenRequest& open : tables.requests.ListOpen(request->purpose(), cursor, size + 1)) {
        if (response->requests_size() == size) {
          response->set_next_page_token(fmt::format("{}:{}", cursor.purpose, cursor.id));
          break;
        }
        cursor = open.cursor;
        backend().learner->Describe(open.request, tables.labels);
        NameActivity(backend(), open.request);
        *response->add_requests() = std::move(open.request);
      }
      return absl::OkStatus();
    };
    return Serve(context, *request, [&](const Pass&) {
      if (request->page_token().empty()) AskAboutLatestFlows(backend());
      return coordinator().Read(list);
    });
  }

  grpc::Status SubmitLabels(grpc::ServerContext* context, const v1::SubmitLabelsRequest* request,
                            v1::SubmitLabelsResponse* response) override {
    return Serve(context, *request, [&](const Pass& pass) {
      return Submit(pass, *request, {.allow_partial = request->allow_partial()},
                    *response->mutable_receipt());
    });
  }

  grpc::Status GetProbe(grpc::ServerContext* context, const v1::GetProbeRequest* request,
                        v1::Probe* probe) override {
    return Read(context, *request, [&](const Tables& tables, const Controller& controller) {
      const v1::Proposal& open = controller.state().open_proposal();
      const v1::Proposal& trial = controller.state().on_probation();
      const bool probing = open.state() == v1::PROPOSAL_STATE_PROBING;
      if (!probing && trial.id() == 0) {
        return NotFound("nothing is being probed; the daemon is waiting for {}",
                        controller.Describe().waiting_for());
      }
      probe->set_proposal_id(probing ? open.id() : trial.id());
      *probe->mutable_progress() = probing ? open.probe_labels() : trial.probation().labels();
      *probe->mutable_decision() = probing ? open.decision() : trial.probation().decision();
      for (OpenRequest& pending :
           tables.requests.ListOpen(v1::PURPOSE_PROBE, {}, kMaxPageSize, probe->proposal_id())) {
        backend().learner->Describe(pending.request, tables.labels);
        NameActivity(backend(), pending.request);
        *probe->add_requests() = std::move(pending.request);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status SubmitProbeLabels(grpc::ServerContext* context,
                                 const v1::SubmitProbeLabelsRequest* request,
                                 v1::SubmitProbeLabelsResponse* response) override {
    bool was_on_probation = false;
    const auto read_decision = [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(const v1::Proposal proposal,
                       tables.registry.Proposal(request->proposal_id()));
      *response->mutable_decision() =
          was_on_probation ? proposal.probation().decision() : proposal.decision();
      response->set_proposal_state(proposal.state());
      was_on_probation = proposal.has_probation();
      return absl::OkStatus();
    };
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      if (request->proposal_id() == 0)
        return InvalidArgument("proposal_id is missing; GetProbe gives it");
      RETURN_IF_ERROR(coordinator().Read(read_decision));  // Fails for an unknown proposal.
      RETURN_IF_ERROR(Submit(pass, *request, {.probe_of = request->proposal_id()},
                             *response->mutable_receipt()));
      return coordinator().Read(read_decision);
    });
  }

  grpc::Status ListLabels(grpc::ServerContext* context, const v1::ListLabelsRequest* request,
                          v1::ListLabelsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(const int size, PageSize(request->page_size()));
      int64_t after = 0;
      if (!request->page_token().empty() && !absl::SimpleAtoi(request->page_token(), &after))
        return BadPageToken(request->page_token());
      for (auto& [sequence, entry] : tables.labels.List(after, size + 1)) {
        if (response->flows_size() == size) {
          response->set_next_page_token(std::to_string(after));
          break;
        }
        after = sequence;
        *response->add_flows() = std::move(entry);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ImportLabels(grpc::ServerContext* context, const v1::ImportLabelsRequest* request,
                            v1::ImportLabelsResponse* response) override {
    const auto import = [](const v1::ImportLabelsRequest& history, Tables& tables,
                           const Controller& controller,
                           Time now) -> absl::StatusOr<v1::ImportLabelsResponse> {
      RETURN_IF_ERROR(CheckCount("flows", history.flows_size()));
      if (controller.schema() == nullptr) {
        return FailedPrecondition(
            "the daemon has no model and has seen no window, so its features are not "
            "known; `driftgate train` makes a first model of labelled history");
      }
      return ImportLabelledFlows(history, *controller.schema(), tables, now);
    };
    return Serve(context, *request,
                 [&](const Pass& pass) { return Change(pass, *request, import, *response); });
  }

  grpc::Status RetractLabels(grpc::ServerContext* context, const v1::RetractLabelsRequest* request,
                             v1::Retraction* response) override {
    const auto retract = [](const v1::RetractLabelsRequest& labels, Tables& tables,
                            const Controller& controller,
                            Time now) -> absl::StatusOr<v1::Retraction> {
      RETURN_IF_ERROR(CheckCount("flow ids", labels.flow_ids_size()));
      return WithIncumbent(RetractFlowLabels(labels, tables, now), controller);
    };
    return Serve(context, *request,
                 [&](const Pass& pass) { return Change(pass, *request, retract, *response); });
  }

  grpc::Status CreateLabelRule(grpc::ServerContext* context,
                               const v1::CreateLabelRuleRequest* request,
                               v1::LabelRule* response) override {
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      const v1::LabelRule& rule = request->rule();
      RETURN_IF_ERROR(CheckLength("note", rule.note(), kMaxReasonBytes));
      RETURN_IF_ERROR(CheckLength("the rule", rule.SerializeAsString(), kMaxRuleBytes));
      RuleMatches matches;
      RETURN_IF_ERROR(coordinator().Read([&](const Tables& tables, const Controller&) {
        ASSIGN_OR_RETURN(matches, MatchRule(rule, tables));
        return absl::OkStatus();
      }));
      const auto create = [&](const v1::LabelRule& signed_rule, Tables& tables, const Controller&,
                              Time now) { return CreateRule(signed_rule, matches, tables, now); };
      return Change(pass, rule, create, *response);
    });
  }

  grpc::Status ListLabelRules(grpc::ServerContext* context,
                              const v1::ListLabelRulesRequest* request,
                              v1::ListLabelRulesResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) {
      return FillPage(*request, std::bind_front(&RuleTable::List, &tables.rules),
                      &v1::LabelRule::id, *response->mutable_rules(), *response);
    });
  }

  grpc::Status RetractLabelRule(grpc::ServerContext* context,
                                const v1::RetractLabelRuleRequest* request,
                                v1::Retraction* response) override {
    const auto retract = [](const v1::RetractLabelRuleRequest& rule, Tables& tables,
                            const Controller& controller, Time now) {
      return WithIncumbent(RetractRule(rule.id(), rule.author(), tables, now), controller);
    };
    return Serve(context, *request,
                 [&](const Pass& pass) { return Change(pass, *request, retract, *response); });
  }

  grpc::Status SubmitSignatureHits(grpc::ServerContext* context,
                                   const v1::SubmitSignatureHitsRequest* request,
                                   v1::SubmitSignatureHitsResponse* response) override {
    return Serve(context, *request, [&](const Pass&) -> absl::Status {
      RETURN_IF_ERROR(CheckCount("hits", request->hits_size()));
      return coordinator().Relabel(
          [&](Tables& tables, const Controller&, Time now) -> absl::Status {
            ASSIGN_OR_RETURN(*response, JoinSignatureHits(*request, tables, now));
            return absl::OkStatus();
          });
    });
  }

  grpc::Status FindFlows(grpc::ServerContext* context, const v1::FindFlowsRequest* request,
                         v1::FindFlowsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      ASSIGN_OR_RETURN(const int size, PageSize(request->page_size()));
      SearchCursor cursor;
      RETURN_IF_ERROR(ParsePageToken(request->page_token(), cursor.window, cursor.given));
      ASSIGN_OR_RETURN(const SearchPage page, SearchFlows(*request, cursor, size, tables));
      response->mutable_flows()->Add(page.flows.begin(), page.flows.end());
      if (page.next)
        response->set_next_page_token(fmt::format("{}:{}", page.next->window, page.next->given));
      return absl::OkStatus();
    });
  }

 private:
  // Signs `message` with the caller's name, and gives it to `change`, which returns the reply.
  template <typename Message, typename Work, typename Response>
  absl::Status Change(const Pass& pass, Message message, Work change, Response& response) {
    ASSIGN_OR_RETURN(*message.mutable_author(), pass.Author(message.author()));
    RETURN_IF_ERROR(coordinator().Relabel(
        [&](Tables& tables, const Controller& controller, Time now) -> absl::Status {
          ASSIGN_OR_RETURN(response, change(message, tables, controller, now));
          return absl::OkStatus();
        }));
    // The labels are on disk, so what fails now is done at a later step.
    backend().learner->Step().IgnoreError();
    return absl::OkStatus();
  }

  template <typename Request>
  absl::Status Submit(const Pass& pass, const Request& request, Submission submission,
                      v1::LabelReceipt& receipt) {
    RETURN_IF_ERROR(CheckCount("labels", request.labels_size()));
    const std::vector<v1::LabelSubmission> labels(request.labels().begin(), request.labels().end());
    submission.labels = labels;
    ASSIGN_OR_RETURN(submission.author, pass.Author(request.author()));
    RETURN_IF_ERROR(coordinator().Read([&](const Tables& tables, const Controller&) {
      submission.found = FindLabelledFlows(labels, tables);
      submission.said_before = backend().learner->LeftToOthers(submission.author, tables.labels);
      return absl::OkStatus();
    }));
    const bool widens = std::ranges::any_of(labels, [](const v1::LabelSubmission& label) {
      return label.scope() > v1::SCOPE_ACTIVITY;
    });
    for (const auto& [id, flows] : *submission.found) {
      for (const v1::ScoredFlow& flow : flows) {
        if (auto activity = widens ? backend().learner->ActivityOf(flow) : std::nullopt)
          submission.activities[flow.verdict().flow_id()] = *std::move(activity);
      }
    }
    const auto store = [&](const Request&, Tables& tables, const Controller&, Time now) {
      return StoreLabels(submission, tables, now);
    };
    return Change(pass, request, store, receipt);
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLabelService(const Backend& backend) {
  return std::make_unique<LabelService>(backend);
}

}  // namespace driftgate

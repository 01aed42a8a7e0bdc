#include "daemon/http/routes.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/str_split.h>

#include "driftgate/v1/admin_service.pb.h"
#include "driftgate/v1/alert_service.pb.h"
#include "driftgate/v1/analyst_service.pb.h"
#include "driftgate/v1/answer_service.pb.h"
#include "driftgate/v1/flow_service.pb.h"
#include "driftgate/v1/history_service.pb.h"
#include "driftgate/v1/incident_service.pb.h"
#include "driftgate/v1/indicator_service.pb.h"
#include "driftgate/v1/label_service.pb.h"
#include "driftgate/v1/model_service.pb.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/v1/flows/score", "FlowService.ScoreFlows"},

    {"GET", "/v1/label-requests", "LabelService.ListLabelRequests"},
    {"GET", "/v1/labels", "LabelService.ListLabels"},
    {"POST", "/v1/labels", "LabelService.SubmitLabels"},
    {"POST", "/v1/labels/import", "LabelService.ImportLabels"},
    {"POST", "/v1/labels/retract", "LabelService.RetractLabels"},
    {"GET", "/v1/probe", "LabelService.GetProbe"},
    {"POST", "/v1/probe/labels", "LabelService.SubmitProbeLabels"},
    {"GET", "/v1/label-rules", "LabelService.ListLabelRules"},
    {"POST", "/v1/label-rules", "LabelService.CreateLabelRule"},
    {"POST", "/v1/label-rules/{id}/retract", "LabelService.RetractLabelRule"},
    {"POST", "/v1/signature-hits", "LabelService.SubmitSignatureHits"},
    {"GET", "/v1/flows", "LabelService.FindFlows"},

    {"POST", "/v1/label-requests/claim", "AnalystService.ClaimQuestion"},
    {"POST", "/v1/label-requests/release", "AnalystService.ReleaseQuestion"},
    {"GET", "/v1/teamwork", "AnalystService.GetTeamwork"},
    {"GET", "/v1/proposals/{id}/contributors", "AnalystService.GetContributors"},

    {"GET", "/v1/answers", "AnswerService.ListAnswers"},
    {"POST", "/v1/answers", "AnswerService.CreateAnswer"},
    {"POST", "/v1/answers/{id}/retract", "AnswerService.RetractAnswer"},
    {"GET", "/v1/activity-model/proposals", "AnswerService.ListActivityProposals"},
    {"POST", "/v1/activity-model/change", "AnswerService.ChangeActivityModel"},

    {"GET", "/v1/status", "ModelService.GetStatus"},
    {"GET", "/v1/timeline", "ModelService.GetTimeline"},
    {"GET", "/v1/windows", "ModelService.ListWindows"},
    {"GET", "/v1/events", "ModelService.WatchEvents", Form::kEvents},
    {"GET", "/v1/models", "ModelService.ListModels"},
    {"POST", "/v1/models", "ModelService.ImportModel", Form::kUpload},
    {"GET", "/v1/models/{version}", "ModelService.GetModel"},
    {"GET", "/v1/models/{version}/bundle", "ModelService.ExportModel", Form::kDownload},
    {"GET", "/v1/proposals", "ModelService.ListProposals"},
    {"GET", "/v1/proposals/{id}", "ModelService.GetProposal"},
    {"POST", "/v1/retrain", "ModelService.Retrain"},
    {"POST", "/v1/promote", "ModelService.Promote"},
    {"POST", "/v1/reject", "ModelService.Reject"},
    {"POST", "/v1/rollback", "ModelService.Rollback"},
    {"POST", "/v1/freeze", "ModelService.Freeze"},
    {"POST", "/v1/unfreeze", "ModelService.Unfreeze"},

    {"GET", "/v1/incidents", "IncidentService.ListIncidents"},
    {"GET", "/v1/incidents/{id}", "IncidentService.GetIncident"},
    {"POST", "/v1/incidents/{id}/confirm", "IncidentService.ConfirmIncident"},
    {"POST", "/v1/incidents/{id}/dismiss", "IncidentService.DismissIncident"},
    {"POST", "/v1/incidents/{id}/close", "IncidentService.CloseIncident"},
    {"POST", "/v1/incidents/{id}/reopen", "IncidentService.ReopenIncident"},
    {"POST", "/v1/incidents/{id}/assign", "IncidentService.AssignIncident"},
    {"POST", "/v1/incidents/{id}/note", "IncidentService.NoteIncident"},

    {"GET", "/v1/indicators", "IndicatorService.ListIndicatorLists"},
    {"POST", "/v1/indicators", "IndicatorService.ImportIndicators", Form::kUpload},
    {"POST", "/v1/indicators/{id}/end", "IndicatorService.EndIndicatorList"},

    {"GET", "/v1/activities", "HistoryService.ListActivities"},
    {"GET", "/v1/activities/hours", "HistoryService.ListActivityHours"},

    {"GET", "/v1/alerts", "AlertService.ListAlerts"},
    {"POST", "/v1/outputs/test", "AlertService.TestOutputs"},
    {"GET", "/v1/suppressions", "AlertService.ListSuppressions"},
    {"POST", "/v1/suppressions", "AlertService.CreateSuppression"},
    {"POST", "/v1/suppressions/{id}/end", "AlertService.EndSuppression"},

    {"GET", "/v1/caller", "AdminService.GetCaller"},
    {"GET", "/v1/tokens", "AdminService.ListTokens"},
    {"POST", "/v1/tokens", "AdminService.CreateToken"},
    {"POST", "/v1/tokens/{name}/revoke", "AdminService.RevokeToken"},
    {"GET", "/metrics", "AdminService.GetMetrics", Form::kMetrics},
});

absl::StatusOr<std::string> PercentDecoded(const std::string& text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<uint8_t>(text[at]);
    if (byte == '%') {
      const char* digits = text.data() + at + 1;
      at += 2;
      if (at >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        return InvalidArgument("{} in the URL has a stray %; write it as %25", Quote(text));
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace

std::span<const Route> Routes() { return kRoutes; }

const google::protobuf::MethodDescriptor& Route::rpc() const {
  // Naming a message of each service's file is what links that file's descriptors in.
  static const std::array messages = {v1::Caller::descriptor(),
                                      v1::Alert::descriptor(),
                                      v1::Teamwork::descriptor(),
                                      v1::ListAnswersRequest::descriptor(),
                                      v1::ScoreFlowsRequest::descriptor(),
                                      v1::ActivityHour::descriptor(),
                                      v1::Probe::descriptor(),
                                      v1::IndicatorList::descriptor(),
                                      v1::ActionResult::descriptor(),
                                      v1::GetIncidentRequest::descriptor()};
  const auto* found =
      messages[0]->file()->pool()->FindMethodByName("driftgate.v1." + std::string(rpc_name));
  Require(found != nullptr, "a route names an RPC");
  return *found;
}

bool IsSetByRoute(const Route& route, std::string_view field) {
  return (route.form == Form::kUpload && field == "chunk") ||
         (route.form == Form::kEvents && field == "stop_at_end");
}

std::string GrpcPath(const google::protobuf::MethodDescriptor& rpc) {
  return fmt::format("/{}/{}", rpc.service()->full_name(), rpc.name());
}

absl::StatusOr<Target> Target::Parse(std::string_view text) {
  using Halves = std::pair<std::string, std::string>;
  auto [path, query] = Halves(absl::StrSplit(std::string(text), absl::MaxSplits('?', 1)));
  Target target{.path = path};
  for (const absl::string_view segment : absl::StrSplit(path, '/')) {
    ASSIGN_OR_RETURN(target.segments.emplace_back(), PercentDecoded(std::string(segment)));
  }
  std::ranges::replace(query, '+', ' ');
  for (const absl::string_view item : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const Halves encoded = absl::StrSplit(item, absl::MaxSplits('=', 1));
    Halves& decoded = target.query.emplace_back();
    ASSIGN_OR_RETURN(decoded.first, PercentDecoded(encoded.first));
    ASSIGN_OR_RETURN(decoded.second, PercentDecoded(encoded.second));
  }
  return target;
}

std::optional<Parameters> Target::Match(const Route& route) const {
  const std::vector<std::string> pattern = absl::StrSplit(std::string(route.path), '/');
  if (pattern.size() != segments.size()) return std::nullopt;
  Parameters variables;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{') && !segments[i].empty()) {
      variables.emplace_back(pattern[i].substr(1, pattern[i].size() - 2), segments[i]);
    } else if (pattern[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return variables;
}

}  // namespace driftgate

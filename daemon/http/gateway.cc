#include "daemon/http/gateway.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>

#include "daemon/http/embedded.h"
#include "daemon/http/generic_call.h"
#include "daemon/http/openapi.h"
#include "daemon/http/request_json.h"
#include "daemon/http/routes.h"
#include "daemon/http/same_site.h"
#include "driftgate/v1/admin_service.pb.h"
#include "driftgate/v1/model_service.pb.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

using google::protobuf::Message;

constexpr size_t kUploadChunkBytes = 1 << 20;
constexpr size_t kMaxAuthorizationBytes = 1024;

std::string_view MediaTypeOf(std::string_view file_name) {
  if (file_name.ends_with(".html")) return "text/html; charset=utf-8";
  if (file_name.ends_with(".css")) return "text/css; charset=utf-8";
  if (file_name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return "image/svg+xml";
}

// By path: what is the same in every daemon, and so needs no token.
std::map<std::string, HttpReply> PublicFiles() {
  std::map<std::string, HttpReply> files;
  for (const auto& [name, content] : ConsoleFiles()) {
    const HttpReply reply{.content_type = MediaTypeOf(name), .body = std::string(content)};
    files["/" + std::string(name)] = reply;
    if (name == "index.html") files["/"] = reply;
  }
  files[std::string(kOpenApiPath)] = {.body = OpenApiText()};
  return files;
}

HttpReply JsonReply(const Json& body) { return {.body = Dump(body) + "\n"}; }

HttpReply WrongMethod(const HttpRequest& request, const std::vector<std::string_view>& allowed) {
  const std::string methods = absl::StrJoin(allowed, ", ", absl::StreamFormatter());
  HttpReply reply = ErrorReply(absl::UnimplementedError(fmt::format(
                                   "this path takes {}, not {}", methods, Quote(request.method))),
                               405);
  reply.headers.emplace_back("Allow", methods);
  return reply;
}

HttpReply NoSuchPath(const std::string& path) {
  std::vector<std::string> paths;
  for (const Route& route : Routes()) paths.emplace_back(route.path);
  const std::string hint = Suggestion(path, paths);
  return ErrorReply(NotFound("nothing is at {}{}", Quote(path),
                             hint.empty() ? fmt::format("; see {}", kOpenApiPath) : hint));
}

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

struct RoutedRequest {
  const Route* route;
  // The query's, then the path's.
  Parameters parameters;
};

absl::StatusOr<std::unique_ptr<Message>> RequestMessage(const RoutedRequest& routed,
                                                        const std::string& body) {
  const Route& route = *routed.route;
  std::unique_ptr<Message> message = NewMessage(route.rpc().input_type());
  if (route.form == Form::kEvents) {
    auto& watch = dynamic_cast<v1::WatchEventsRequest&>(*message);
    watch.set_after_sequence(0);
    watch.set_stop_at_end(true);
  }
  if (route.form != Form::kUpload && !body.empty()) RETURN_IF_ERROR(MergeJson(body, *message));
  for (const auto& [name, value] : routed.parameters) {
    if (IsSetByRoute(route, name)) return InvalidArgument("{} is not a parameter over HTTP", name);
    RETURN_IF_ERROR(MergeParameter(name, value, *message));
  }
  return message;
}

void Upload(std::string_view file, Message& request, GenericCall& call) {
  const auto* const field = request.GetDescriptor()->FindFieldByName("chunk");
  do {
    const std::string_view chunk = file.substr(0, kUploadChunkBytes);
    request.GetReflection()->SetString(&request, field, std::string(chunk));
    file.remove_prefix(chunk.size());
    call.Write(request, /*is_last=*/file.empty());
    request.Clear();
  } while (!file.empty());
}

absl::StatusOr<HttpReply> ReadDownload(GenericCall& call) {
  HttpReply reply{.content_type = kBytesType, .headers = {{"Content-Disposition", "attachment"}}};
  for (v1::ExportModelResponse piece; call.Read(piece);) reply.body += piece.chunk();
  RETURN_IF_ERROR(call.Finish());
  return reply;
}

absl::StatusOr<HttpReply> ReadEvents(GenericCall& call) {
  Json events = Json::array();
  for (v1::Event event; events.size() < kMaxEventsInReply && call.Read(event);)
    events.push_back(ToJson(event));
  // A full page leaves the stream to be cancelled.
  if (events.size() < kMaxEventsInReply) RETURN_IF_ERROR(call.Finish());
  return JsonReply({{"events", std::move(events)}});
}

absl::StatusOr<HttpReply> ReadReply(const Route& route, GenericCall& call) {
  if (route.form == Form::kDownload) return ReadDownload(call);
  if (route.form == Form::kEvents) return ReadEvents(call);
  const std::unique_ptr<Message> response = NewMessage(route.rpc().output_type());
  const bool answered = call.Read(*response);
  RETURN_IF_ERROR(call.Finish());
  if (!answered) return absl::InternalError(route.rpc().name() + " gave no response");
  if (route.form != Form::kMetrics) return JsonReply(ToJson(*response));
  return HttpReply{.content_type = kMetricsType,
                   .body = dynamic_cast<const v1::Metrics&>(*response).text()};
}

class Gateway final : public HttpHandler {
 public:
  Gateway(std::shared_ptr<grpc::Channel> channel, GatewayOptions options)
      : channel_(std::move(channel)), options_(std::move(options)) {}

  std::variant<size_t, HttpReply> Admit(const HttpRequest& head) const override {
    auto resolved = Resolve(head);
    if (auto* reply = std::get_if<HttpReply>(&resolved)) return std::move(*reply);
    const Route& route = *std::get<RoutedRequest>(resolved).route;
    if (route.method == "GET") return ErrorReply(InvalidArgument("a GET takes no body"));
    const absl::Status permitted = options_.permits(head.authorization, route.rpc().name());
    if (!permitted.ok()) return ErrorReply(permitted);
    return route.form == Form::kUpload ? options_.upload_bytes : options_.json_bytes;
  }

  HttpReply Answer(const HttpRequest& request) const override {
    auto resolved = Resolve(request);
    if (auto* reply = std::get_if<HttpReply>(&resolved)) return std::move(*reply);
    absl::StatusOr<HttpReply> reply = Forward(std::get<RoutedRequest>(resolved), request);
    return reply.ok() ? *std::move(reply) : ErrorReply(reply.status());
  }

 private:
  // The call that a request stands for, or its reply if it needs none.
  std::variant<RoutedRequest, HttpReply> Resolve(const HttpRequest& request) const {
    if (const absl::Status site = CheckSameSite(request, options_.hosts); !site.ok())
      return ErrorReply(site);
    // gRPC aborts on metadata that it cannot send.
    if (request.authorization.size() > kMaxAuthorizationBytes ||
        !std::ranges::all_of(request.authorization, absl::ascii_isprint)) {
      return ErrorReply(absl::UnauthenticatedError("send the header Authorization: Bearer SECRET"));
    }
    const absl::StatusOr<Target> target = Target::Parse(request.target);
    if (!target.ok()) return ErrorReply(target.status());
    if (const auto file = files_.find(target->path); file != files_.end())
      return request.method == "GET" ? file->second : WrongMethod(request, {"GET"});

    std::vector<std::string_view> methods;
    for (const Route& route : Routes()) {
      const std::optional<Parameters> variables = target->Match(route);
      if (!variables) continue;
      methods.push_back(route.method);
      if (route.method != request.method) continue;
      RoutedRequest routed{&route, target->query};
      routed.parameters.insert(routed.parameters.end(), variables->begin(), variables->end());
      return routed;
    }
    return methods.empty() ? NoSuchPath(target->path) : WrongMethod(request, methods);
  }

  absl::StatusOr<HttpReply> Forward(const RoutedRequest& routed, const HttpRequest& request) const {
    ASSIGN_OR_RETURN(const std::unique_ptr<Message> message, RequestMessage(routed, request.body));
    GenericCall call(channel_, GrpcPath(routed.route->rpc()), request.authorization);
    if (routed.route->form == Form::kUpload) {
      Upload(request.body, *message, call);
    } else {
      call.Write(*message, /*is_last=*/true);
    }
    return ReadReply(*routed.route, call);
  }

  const std::shared_ptr<grpc::Channel> channel_;
  const GatewayOptions options_;
  const std::map<std::string, HttpReply> files_ = PublicFiles();
};

}  // namespace

std::unique_ptr<HttpHandler> MakeGateway(std::shared_ptr<grpc::Channel> channel,
                                         GatewayOptions options) {
  return std::make_unique<Gateway>(std::move(channel), std::move(options));
}

}  // namespace driftgate

#include <termios.h>
#include <unistd.h>

#include <set>

#include <absl/strings/ascii.h>

#include "driftgate/v1/analyst_service.grpc.pb.h"
#include "lib/base/text.h"
#include "tools/cli/labelling.h"

namespace driftgate {
namespace {

constexpr const char* kKeys = "[a]ttack  [b]enign  [u]nsure  [s]kip  [f]eatures  [z] undo  [q]uit";

// An answer is for the whole activity only if the analyst was shown that.
bool ShowsActivity(const v1::LabelRequest& request) {
  return !request.activity().summary().empty();
}

// Single key presses from a terminal, or the letters of whatever else standard input is.
class Keyboard {
 public:
  Keyboard() : is_terminal_(tcgetattr(STDIN_FILENO, &saved_) == 0) {
    termios raw = saved_;
    // Ctrl-C is read as a key, so that the terminal is always put back.
    raw.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO | ISIG);
    raw.c_cc[VMIN] = 1;
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  ~Keyboard() {
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
  }
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;

  // One of the letters of kKeys.
  char Next() const {
    for (std::array<char, 8> bytes{};;) {
      // An arrow key is several bytes at once, of which the last is a letter: it is no answer.
      const ssize_t size = read(STDIN_FILENO, bytes.data(), is_terminal_ ? bytes.size() : 1);
      if (size <= 0 || bytes[0] == '\x03' || bytes[0] == '\x04') return 'q';
      const char key = absl::ascii_tolower(bytes[0]);
      if (std::string_view("abusfzq").find(key) != std::string_view::npos) return key;
    }
  }

 private:
  termios saved_{};
  bool is_terminal_;
};

std::string Card(const v1::LabelRequest& request, const v1::FeatureSchema& schema,
                 bool with_features) {
  const v1::Flow& flow = request.flow();
  Table table;
  if (const v1::Activity& activity = request.activity(); ShowsActivity(request)) {
    table.Add({"Host", HostWords(activity)});
    table.Add({"Activity", activity.summary()});
    table.Add({"Since", " " + ShortTime(activity.first_seen())});
    if (request.has_asked_again()) table.Add({"Asked again", request.asked_again()});
  }
  table.Add({"Flow", fmt::format("{} ({})", request.flow_id(), EnumName(request.purpose()))});
  const Json fields = FlowJson(flow, schema);
  const auto add_all = [&](const Json& object) {
    for (const auto& [key, value] : object.items()) {
      if (!value.is_object())
        table.Add({key, " " + (value.is_string() ? value.get<std::string>() : Dump(value))});
    }
  };
  if (flow.has_src_ip()) {
    table.Add({"", Endpoints(flow)});
    table.Add({"Start", " " + ShortTime(flow.start())});
    table.Add({"Sent", fmt::format(" {}, {}", Counted(flow.packets_fwd(), "packet"),
                                   Counted(flow.bytes_fwd(), "byte"))});
    table.Add({"Received", fmt::format(" {}, {}", Counted(flow.packets_bwd(), "packet"),
                                       Counted(flow.bytes_bwd(), "byte"))});
    table.Add({"Ids", fmt::format(" {} {}", flow.source_id(), flow.community_id())});
  } else {
    add_all(fields);
  }
  // A table's row may have nothing else to be judged by.
  if (with_features || !flow.has_src_ip()) add_all(fields["features"]);
  return "\n" + table.ToString();
}

struct ReviewCommand {
  std::string author;
  std::set<std::string> skipped;
  std::vector<v1::LabelRequest> answered;

  absl::Status Run(const Cli& cli) {
    const Client client(cli.server());
    const Keyboard keyboard;
    ASSIGN_OR_RETURN(std::optional<v1::LabelRequest> request, Next(client));
    ASSIGN_OR_RETURN(v1::DaemonStatus status, client.Status());
    for (char key = 0; request && key != 'q';) {
      fmt::print(stderr, "{}{}\n", Card(*request, status.schema(), key == 'f'), kKeys);
      key = keyboard.Next();
      if (key == 'z' && !answered.empty()) {
        request = answered.back();
        answered.pop_back();
        RETURN_IF_ERROR(Retract(client, *request));
      }
      if (key == 'z' || key == 'f' || key == 'q') continue;
      RETURN_IF_ERROR(Answer(client, *request, key));
      ASSIGN_OR_RETURN(request, Next(client));
    }
    v1::ReleaseQuestionRequest release;
    release.set_author(ValidUtf8(author));
    RETURN_IF_ERROR(client.Call(&v1::AnalystService::Stub::ReleaseQuestion, release).status());
    ASSIGN_OR_RETURN(status, client.Status());
    cli.Print({{"accepted", answered.size()}, {"skipped", skipped.size()}},
              fmt::format("Gave {}; {} left. The daemon is waiting for {}.\n",
                          Counted(std::ssize(answered), "label"),
                          Counted(status.open_label_requests(), "request"), status.waiting_for()));
    return absl::OkStatus();
  }

  // Asked anew each time, since an answer may settle a probe or start one.
  absl::StatusOr<std::optional<v1::LabelRequest>> Next(const Client& client) const {
    v1::ClaimQuestionRequest claim;
    claim.set_author(ValidUtf8(author));
    claim.mutable_skip()->Add(skipped.begin(), skipped.end());
    ASSIGN_OR_RETURN(const v1::ClaimQuestionResponse claimed,
                     client.Call(&v1::AnalystService::Stub::ClaimQuestion, claim));
    return claimed.has_request() ? std::optional(claimed.request()) : std::nullopt;
  }

  absl::Status Answer(const Client& client, const v1::LabelRequest& request, char key) {
    if (key == 's') {
      skipped.insert(request.flow_id());
      return absl::OkStatus();
    }
    v1::SubmitLabelsRequest submission;
    submission.set_author(ValidUtf8(author));
    v1::LabelSubmission& label = *submission.add_labels();
    label.set_flow_id(request.flow_id());
    if (ShowsActivity(request)) label.set_scope(v1::SCOPE_ACTIVITY);
    label.set_label(key == 'a'   ? v1::LABEL_ATTACK
                    : key == 'b' ? v1::LABEL_BENIGN
                                 : v1::LABEL_UNSURE);
    RETURN_IF_ERROR(client.Call(&LabelStub::SubmitLabels, submission).status());
    answered.push_back(request);
    fmt::print(stderr, "Labelled {}.\n", EnumName(label.label()));
    return absl::OkStatus();
  }

  absl::Status Retract(const Client& client, const v1::LabelRequest& request) const {
    v1::RetractLabelsRequest retraction;
    retraction.set_author(ValidUtf8(author));
    retraction.add_flow_ids(request.flow_id());
    return client.Call(&LabelStub::RetractLabels, retraction).status();
  }
};

}  // namespace

void AddReviewCommand(CLI::App& labels, Cli& cli) {
  const auto state = std::make_shared<ReviewCommand>();
  CLI::App& command = cli.Add(labels, "review", "Answers the open requests by key press",
                              "  driftgate labels review", state);
  AddAuthorFlag(command, state->author);
  cli.AddServerFlag(command);
}

}  // namespace driftgate

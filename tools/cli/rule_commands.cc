// Bulk labels, and taking labels back.
#include <absl/strings/str_join.h>

#include "lib/base/text.h"
#include "lib/flow/signature_hit.h"
#include "tools/cli/labelling.h"

namespace driftgate {
namespace {

constexpr int kHitsPerCall = 4096;

std::string DescribeConditions(const v1::LabelRule& rule) {
  std::vector<std::string> parts;
  const auto add = [&](const char* name, const auto& values) {
    if (!values.empty()) parts.push_back(fmt::format("{} {}", name, absl::StrJoin(values, ",")));
  };
  if (rule.has_proto()) parts.push_back(ProtocolName(rule.proto()));
  add("src", rule.src());
  add("src port", rule.src_ports());
  add("dest", rule.dest());
  add("dest port", rule.dest_ports());
  add("signature", rule.signature_ids());
  if (rule.has_from()) parts.push_back("from " + ShortTime(rule.from()));
  if (rule.has_until()) parts.push_back("until " + ShortTime(rule.until()));
  return absl::StrJoin(parts, ", ");
}

struct RuleCommand {
  std::string label;
  std::vector<std::string> src;
  std::vector<std::string> dest;
  std::vector<std::string> src_ports;
  std::vector<std::string> dest_ports;
  std::vector<int64_t> signatures;
  std::string proto;
  TimeRangeFlags times;
  std::string note;
  std::string author;

  absl::Status Run(const Cli& cli) const {
    v1::CreateLabelRuleRequest request;
    v1::LabelRule& rule = *request.mutable_rule();
    rule.set_label(label == "attack" ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
    for (const auto& [typed, field] :
         {std::pair(&src, rule.mutable_src()), std::pair(&dest, rule.mutable_dest()),
          std::pair(&src_ports, rule.mutable_src_ports()),
          std::pair(&dest_ports, rule.mutable_dest_ports())}) {
      for (const std::string& value : *typed) field->Add(ValidUtf8(value));
    }
    rule.mutable_signature_ids()->Add(signatures.begin(), signatures.end());
    if (!proto.empty()) {
      const std::optional<uint8_t> number = ParseProtocol(Trim(proto));
      if (!number)
        return WrongUsage(
            fmt::format("--proto: {} is not a protocol such as tcp or 6", Quote(proto)));
      rule.set_proto(*number);
    }
    RETURN_IF_ERROR(times.Fill(rule));
    rule.set_note(ValidUtf8(note));
    rule.set_author(ValidUtf8(author));
    ASSIGN_OR_RETURN(const v1::LabelRule created,
                     Client(cli.server()).Call(&LabelStub::CreateLabelRule, request));
    cli.Print(ToJson(created),
              fmt::format("Rule {} labels as {}: {}.\nIt has labelled {} so far. `driftgate labels "
                          "retract --rule {}` takes it back.\n",
                          created.id(), label, Printable(DescribeConditions(created)),
                          Counted(created.flows(), "retained flow"), created.id()));
    return absl::OkStatus();
  }
};

absl::Status ListRules(const Cli& cli) {
  ASSIGN_OR_RETURN(const auto all, Client(cli.server())
                                       .List(&LabelStub::ListLabelRules,
                                             &v1::ListLabelRulesResponse::mutable_rules));
  Table table({"Rule", "Label", "Conditions", "Flows", "By", "Created", "Retracted", "Note"});
  for (const v1::LabelRule& rule : all.rules()) {
    table.Add({std::to_string(rule.id()), EnumName(rule.label()), DescribeConditions(rule),
               std::to_string(rule.flows()), rule.author(), ShortTime(rule.create_time()),
               ShortTime(rule.retract_time()), rule.note()});
  }
  cli.Print({{"rules", ToJson(all)["rules"]}},
            all.rules().empty() ? "There are no rules.\n" : table.ToString());
  return absl::OkStatus();
}

struct RetractCommand {
  std::vector<std::string> flow_ids;
  int64_t rule = 0;
  std::string author;

  absl::Status Run(const Cli& cli) const {
    if (flow_ids.empty() && rule == 0) return WrongUsage("name the flows, or a rule with --rule");
    ASSIGN_OR_RETURN(const v1::Retraction done, Retract(Client(cli.server())));
    std::string text = fmt::format("Took back {}. ", Counted(done.labels(), "label"));
    text += done.model_versions().empty() ? "No model trained on any.\n"
                                          : fmt::format("Models that trained on some: {}.\n",
                                                        absl::StrJoin(done.model_versions(), ", "));
    if (done.includes_incumbent())
      text +=
          "The incumbent is one. Its challengers leave them out; `driftgate rollback` is "
          "quicker.\n";
    cli.Print(ToJson(done), text);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Retraction> Retract(const Client& client) const {
    if (rule != 0) {
      v1::RetractLabelRuleRequest request;
      request.set_id(rule);
      request.set_author(ValidUtf8(author));
      return client.Call(&LabelStub::RetractLabelRule, request);
    }
    v1::RetractLabelsRequest request;
    for (const std::string& flow_id : flow_ids) request.add_flow_ids(ValidUtf8(flow_id));
    request.set_author(ValidUtf8(author));
    return client.Call(&LabelStub::RetractLabels, request);
  }
};

struct SignaturesCommand {
  std::vector<std::string> paths;
  v1::SubmitSignatureHitsRequest waiting;
  int64_t alerts = 0;
  int64_t accepted = 0;
  int64_t labelled = 0;

  absl::Status Run(const Cli& cli) {
    const Client client(cli.server());
    RETURN_IF_ERROR(ReadAndSend(client));
    if (alerts == 0) return InvalidArgument("the input holds no Suricata alert");
    RETURN_IF_ERROR(Send(client));
    cli.Print(
        {{"alerts", alerts}, {"accepted", accepted}, {"labelled", labelled}},
        fmt::format(
            "Of {}, rules name the signatures of {}; they labelled {}.\n{}",
            Counted(alerts, "alert"), accepted, Counted(labelled, "retained flow"),
            accepted == 0 ? "`driftgate labels rule attack --signature ID` allows one.\n" : ""));
    return absl::OkStatus();
  }

  absl::Status ReadAndSend(const Client& client) {
    constexpr size_t kFlowsPerRead = 1024;
    InputOptions options;
    options.sightings = true;
    ASSIGN_OR_RETURN(const auto inputs, Inputs::Open(paths, options));
    for (FlowBatch batch(inputs->schema());; batch.Reset(inputs->schema())) {
      RETURN_IF_ERROR(inputs->Read(batch, kFlowsPerRead));
      if (batch.blank()) return absl::OkStatus();
      for (const Sighting& sighting : batch.sightings()) {
        const auto* const alert = std::get_if<SignatureAlert>(&sighting.what);
        if (alert == nullptr) continue;
        ++alerts;
        if (auto hit = ToHit(*alert)) *waiting.add_hits() = *std::move(hit);
        if (waiting.hits_size() == kHitsPerCall) RETURN_IF_ERROR(Send(client));
      }
    }
  }

  absl::Status Send(const Client& client) {
    ASSIGN_OR_RETURN(const auto response,
                     client.Call(&LabelStub::SubmitSignatureHits, std::exchange(waiting, {})));
    accepted += response.accepted();
    labelled += response.labelled();
    return absl::OkStatus();
  }
};

}  // namespace

void AddRuleCommands(CLI::App& labels, Cli& cli) {
  const auto rule = std::make_shared<RuleCommand>();
  CLI::App& create = cli.Add(
      labels, "rule", "Labels the retained and future flows that meet every condition",
      "  driftgate labels rule attack --src 203.0.113.7 --from 2026-05-01T12:00Z --until "
      "2026-05-01T13:00Z\n"
      "  driftgate labels rule benign --dest 10.0.5.0/24 --dest-port 873 --note 'nightly backup'\n"
      "  driftgate labels rule attack --signature 2001219,2010935",
      rule);
  create.add_option("LABEL,--label", rule->label, "What they are")
      ->required()
      ->transform(CLI::IsMember({"benign", "attack"}, CLI::ignore_case))
      ->type_name("");
  ListOption(create, "--src", rule->src, "Addresses or networks that began the flow")
      ->type_name("A,B");
  ListOption(create, "--dest", rule->dest, "Those that it went to")->type_name("A,B");
  ListOption(create, "--src-port", rule->src_ports, "Ports, or ranges such as 8000-8100")
      ->type_name("A,B");
  ListOption(create, "--dest-port", rule->dest_ports, "Likewise")->type_name("A,B");
  create.add_option("--proto", rule->proto, "Such as tcp or 6")->type_name("NAME");
  ListOption(create, "--signature", rule->signatures,
             "Suricata signatures, one of which alerted on the flow")
      ->transform(Between(1, UINT32_MAX))
      ->type_name("ID,ID");
  rule->times.Declare(create);
  create.add_option("--note", rule->note, "Why")->type_name("TEXT");
  AddAuthorFlag(create, rule->author);
  cli.AddServerFlag(create);

  cli.AddServerFlag(cli.Add(labels, "rules", "Lists the rules", "  driftgate labels rules",
                            [&cli] { return ListRules(cli); }));

  const auto retraction = std::make_shared<RetractCommand>();
  CLI::App& retract =
      cli.Add(labels, "retract", "Takes back labels or a rule, and lists the models that used them",
              "  driftgate labels retract --rule 3\n"
              "  driftgate labels retract r5f0c1a2b77d1-4711",
              retraction);
  CLI::Option* flows =
      retract.add_option("FLOW_ID", retraction->flow_ids, "Flows whose labels were wrong")
          ->type_name("");
  retract.add_option("--rule", retraction->rule, "A rule to end")
      ->transform(Between(1, INT64_MAX))
      ->excludes(flows)
      ->type_name("ID");
  AddAuthorFlag(retract, retraction->author);
  cli.AddServerFlag(retract);

  const auto signatures = std::make_shared<SignaturesCommand>();
  CLI::App& join = cli.Add(labels, "signatures",
                           "Hands a Suricata log's alerts to the rules that name their signatures",
                           "  driftgate labels signatures /var/log/suricata/eve.json", signatures);
  join.add_option("INPUT", signatures->paths, "EVE logs: files, folders or -")
      ->required()
      ->type_name("");
  cli.AddServerFlag(join);
}

}  // namespace driftgate

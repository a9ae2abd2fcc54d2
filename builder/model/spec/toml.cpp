#include "builder/model/spec/toml.hpp"

// uv reads TOML 1.1, which toml++ still counts as unreleased.
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#include <toml++/toml.h>

#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// The length of the comment or the string that `text` starts with.
std::size_t length_of_quoted(std::string_view text) {
    if (text[0] == '#') return std::min(text.find('\n'), text.size());
    const bool is_long = text.starts_with(R"(""")") || text.starts_with("'''");
    const auto quotes = text.substr(0, is_long ? 3 : 1);
    for (auto i = quotes.size(); i < text.size(); ++i) {
        if (text[i] == '\\' && quotes[0] == '"') {
            ++i;
        } else if (text[i] == quotes[0] && text.substr(i).starts_with(quotes)) {
            // A long string may itself end in quotes.
            return is_long ? std::min(text.find_first_not_of(quotes[0], i), text.size()) : i + 1;
        }
    }
    return text.size();
}

// toml++ limits the nesting of brackets but not of dotted keys, and it recurses over both.
void check_dotted_keys(const std::string& file, std::string_view text) {
    constexpr int limit = 64;
    int dots = 0;
    while (!text.empty()) {
        const char c = text[0];
        text.remove_prefix(c == '"' || c == '\'' || c == '#' ? length_of_quoted(text) : 1);
        if (c == '\n' || c == ',') dots = 0;
        if (c == '.' && ++dots > limit)
            throw Error("{}: a key is nested deeper than the limit of {} levels", file, limit).usage();
    }
}

Json json_of(const toml::node& node) {
    if (const auto* table = node.as_table()) {
        auto object = Json::object();
        for (const auto& [key, value] : *table) object[std::string(key.str())] = json_of(value);
        return object;
    }
    if (const auto* array = node.as_array()) {
        auto list = Json::array();
        for (const auto& item : *array) list.push_back(json_of(item));
        return list;
    }
    if (node.is_string()) return node.as_string()->get();
    if (node.is_boolean()) return node.as_boolean()->get();
    if (node.is_integer()) return node.as_integer()->get();
    if (node.is_floating_point()) return node.as_floating_point()->get();
    return nullptr;
}

}  // namespace

struct Table::State {
    std::string file;
    std::shared_ptr<const toml::table> document;
    const toml::table* table;
};

Table Table::parse(const std::string& file, std::string_view text) {
    check_dotted_keys(file, text);
    try {
        const auto document = std::make_shared<toml::table>(toml::parse(text));
        return Table(std::make_shared<State>(State{file, document, document.get()}));
    } catch (const toml::parse_error& error) {
        throw Error("{}:{}: {}", file, error.source().begin.line, error.description())
            .hint("it must be plain TOML, with text and versions in straight quotes")
            .usage();
    }
}

const Table& Table::allow(const Strings& known) const {
    for (const auto& key : keys()) {
        if (!contains(known, key))
            throw Error("{}: unknown key '{}'", where(key), key).hint("{}", suggest(key, known)).usage();
    }
    return *this;
}

Strings Table::keys() const {
    Strings keys;
    for (const auto& entry : *state_->table) keys.emplace_back(entry.first.str());
    return keys;
}

bool Table::has(const std::string& key) const { return state_->table->contains(key); }

bool Table::has_table(const std::string& key) const { return (*state_->table)[key].is_table(); }

std::string Table::where(const std::string& key) const {
    const toml::node* node = has(key) ? state_->table->get(key) : state_->table;
    return fmt::format("{}:{}", state_->file, node->source().begin.line);
}

void Table::wrong_type(const std::string& key, std::string_view wanted) const {
    auto error = Error("{}: '{}' must be {}", where(key), key, wanted).usage();
    if ((*state_->table)[key].is_floating_point())
        throw std::move(error).hint("without quotes TOML reads 12.10 as the number 12.1");
    throw std::move(error);
}

std::string Table::text(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (value && !value.is_string()) wrong_type(key, "text in quotes");
    return value.value_or(std::string());
}

bool Table::flag(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (value && !value.is_boolean()) wrong_type(key, "true or false");
    return value.value_or(false);
}

std::uint64_t Table::number(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (value && (!value.is_integer() || value.value_or<std::int64_t>(0) < 0)) wrong_type(key, "a whole number");
    return value.value_or<std::int64_t>(0);
}

Strings Table::texts(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (!value) return {};
    if (value.is_string()) return {text(key)};
    if (!value.is_array()) wrong_type(key, "a list of text in quotes");
    Strings texts;
    for (const auto& item : *value.as_array()) {
        if (!item.is_string()) wrong_type(key, "a list of text in quotes");
        texts.push_back(item.as_string()->get());
    }
    return texts;
}

Strings Table::texts_or_numbers(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (value.is_integer()) return {std::to_string(number(key))};
    if (!value.is_array()) return texts(key);
    Strings texts;
    for (const auto& item : *value.as_array()) {
        if (!item.is_string() && !item.is_integer()) wrong_type(key, "a list of numbers or text");
        texts.push_back(item.is_string() ? item.as_string()->get() : std::to_string(item.as_integer()->get()));
    }
    return texts;
}

Table Table::table(const std::string& key) const {
    static const toml::table nothing;
    if (!has(key)) return Table(std::make_shared<State>(State{state_->file, nullptr, &nothing}));
    if (!has_table(key)) wrong_type(key, "a table");
    return Table(std::make_shared<State>(State{state_->file, state_->document, state_->table->get(key)->as_table()}));
}

Table::Mixed Table::texts_and_tables(const std::string& key) const {
    Mixed mixed;
    const auto add = [&](const toml::node& item) {
        if (!item.is_string() && !item.is_table()) wrong_type(key, "text in quotes, a table, or a list of those");
        if (item.is_string()) return mixed.texts.push_back(item.as_string()->get());
        mixed.tables.push_back(Table(std::make_shared<State>(State{state_->file, state_->document, item.as_table()})));
    };
    const auto* value = state_->table->get(key);
    if (value == nullptr) return mixed;
    if (value->is_array()) {
        for (const auto& item : *value->as_array()) add(item);
    } else {
        add(*value);
    }
    return mixed;
}

Json Table::json() const { return json_of(*state_->table); }

std::vector<std::vector<Table>> Table::lists_of_tables(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (!value) return {};
    if (!value.is_array()) wrong_type(key, "a list of lists of tables");
    std::vector<std::vector<Table>> lists;
    for (const auto& list : *value.as_array()) {
        if (!list.is_array_of_tables()) wrong_type(key, "a list of lists of tables");
        auto& tables = lists.emplace_back();
        for (const auto& item : *list.as_array())
            tables.push_back(Table(std::make_shared<State>(State{state_->file, state_->document, item.as_table()})));
    }
    return lists;
}

std::vector<Table> Table::tables(const std::string& key) const {
    const auto value = (*state_->table)[key];
    if (!value) return {};
    const auto wanted = "a list of tables, written [[" + key + "]]";
    if (!value.is_array()) wrong_type(key, wanted);
    std::vector<Table> tables;
    for (const auto& item : *value.as_array()) {
        if (!item.is_table()) wrong_type(key, wanted);
        tables.push_back(Table(std::make_shared<State>(State{state_->file, state_->document, item.as_table()})));
    }
    return tables;
}

}  // namespace cudalayer

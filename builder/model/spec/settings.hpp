#pragma once

#include "builder/model/spec/option.hpp"
#include "builder/model/spec/request.hpp"

namespace cudalayer {

// One thing that a user can say of an image: by an option, a spec's key, a lock's request or a variable.
struct Setting {
    // Its type in a spec.
    enum class Shape { Text, List, Numbers, Pairs, Switch };
    // What it decides. A command that takes one scope takes those before it too.
    enum class Scope {
        Selection,  // the components, of a folder too
        Image,
        Origins,
        Names,
        Outputs,
    };

    std::string key;
    Option option;
    Shape shape = Shape::Text;
    Scope scope = Scope::Image;
    std::string variable;         // stands in where nothing else sets it
    bool option_negates = false;  // as --no-deps does
    bool has_option = true;       // false where the command line says it in another way
    bool option_adds = false;     // to the list of a spec, which any other option replaces
    // As a name under [env] or [labels], its key is taken for a slip.
    bool is_never_a_name = false;
    // Its text goes into the image as it is typed, so a ${NAME} in it is no variable of this machine.
    bool is_literal = false;

    // The values replace what was set, except that pairs add to it. Relative paths start at `folder`.
    void (*read)(ImageSpec& image, const Strings& values, const fs::path& folder);
    // What `read` takes to give the same again; nothing for the default. Null beyond the scope of an image.
    Strings (*write)(const Request& request, const fs::path& folder);

    // `source` is the variable or the place in a file that gave the values, and empty for an option.
    void apply(ImageSpec& image, const Strings& values, const fs::path& folder, const std::string& source = "") const;
    // For the values of its option.
    void apply_option(ImageSpec& image, const Strings& values) const;
};

// For the rows of the table.
std::string last_of(const Strings& values);
bool is_on(const Strings& values);
Strings one_if(bool condition, const std::string& value);
// In lower case. Commas or spaces part the words; spaces around an '@' do not.
Strings words_of(const Strings& values);
std::vector<Setting> python_settings();
std::vector<Setting> application_settings();

// The one table of them.
const std::vector<Setting>& all_settings();
const Setting& find_setting(const std::string& key);

// By key, what differs from the defaults.
using RequestSettings = std::map<std::string, Strings>;
RequestSettings settings_of(const Request& request, const fs::path& folder = {});
Request request_from(const RequestSettings& settings, const fs::path& folder = {});

}  // namespace cudalayer

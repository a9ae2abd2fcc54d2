#pragma once

#include "layers/util/sink.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// A program from PATH, started with no shell. Bytes written here are its input. Dropping it unfinished kills it.
class Process final : public Sink {
public:
    struct Result {
        bool ok = false;
        std::string output;
        std::string errors;
        bool took_all_input = true;
    };

    // With `only_variables`, as NAME=VALUE, it inherits none.
    explicit Process(Strings command, std::optional<Strings> only_variables = std::nullopt);
    ~Process() override;
    // Input that the program no longer reads is dropped, and its result says so.
    void write(std::string_view bytes) override;
    Result finish();

private:
    struct Running;
    std::unique_ptr<Running> running_;
    bool took_all_input_ = true;
};

}  // namespace cudalayer

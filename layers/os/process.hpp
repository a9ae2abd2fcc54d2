#pragma once

#include "layers/base/text.hpp"
#include "layers/os/file.hpp"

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

    explicit Process(Strings command);
    ~Process() override;
    // Input that the program no longer reads is dropped, and its result says so.
    void write(std::string_view bytes) override;
    Result finish();

private:
    File output_;
    File errors_;
    int input_ = -1;
    int id_ = 0;
    bool took_all_input_ = true;
};

}  // namespace cudalayer

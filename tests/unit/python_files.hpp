#pragma once

#include "builder/model/python/python_files.hpp"
#include "layers/os/staging.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using PackageSource = LockedPackage::Source;

// What is asked of a file.
struct Reading {
    std::string platform = "linux/amd64";
    std::string python = "3.12";
    Choices choices;
};

inline PythonTarget target_of(const Reading& reading) {
    return {.platform = Platform::parse(reading.platform), .python = reading.python};
}

// As Notepad saves it: with a byte-order mark and CRLF.
inline std::string saved_on_windows(const std::string& text) {
    return "\xef\xbb\xbf" + replace_all(text, "\n", "\r\n");
}

// Empty where `work` throws no Error.
inline std::string whole_error(const std::function<void()>& work) try {
    work();
    return "";
} catch (const Error& error) {
    return fmt::format("{}\n{}\n{}", error.what(), join(error.lines(), "\n"), error.advice());
}

// A file of one kind, in a folder of its own.
class PythonFileTest : public testing::Test {
protected:
    explicit PythonFileTest(const std::string& name) : file(folder.path() / name) {}

    void write_beside(const std::string& name, const std::string& text) const {
        fs::create_directories((folder.path() / name).parent_path());
        write_file(folder.path() / name, text);
    }

    PythonFile read(const std::string& text, const Reading& reading = {}) const {
        write_file(file, text);
        return read_python_file(file, target_of(reading), reading.choices);
    }

    PythonLock lock(const std::string& text, const Reading& reading = {}) const {
        write_file(file, text);
        return read_python_lock(file, target_of(reading), reading.choices).value();
    }

    Strings installed(const std::string& text, const Reading& reading = {}) const {
        return read(text, reading).locked_names;
    }

    LockedPackage last_package(const std::string& text, const Reading& reading = {}) const {
        const auto packages = lock(text, reading).packages;
        return packages.at(packages.size() - 1);
    }

    Strings required(const std::string& text, const Reading& reading = {}) const {
        Strings all;
        for (const auto& dependency : read(text, reading).dependencies) all.push_back(dependency.requirement.str());
        return all;
    }

    // The error's message, lines and hint.
    std::string refusal(const std::string& text, const Reading& reading = {}) const {
        return whole_error([&] { read(text, reading); });
    }

    void expect_refusal(const std::string& text, const std::string& cause, const Reading& reading = {}) const {
        EXPECT_THAT([&] { read(text, reading); }, refuses(cause));
    }

    const StagingFolder folder{fs::temp_directory_path()};
    const fs::path file;
    const std::string hash = Digest::of("a wheel").hex();
};

}  // namespace cudalayer::test

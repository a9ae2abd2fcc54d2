#include "layers/util/secrets.hpp"

#include <gmock/gmock.h>

namespace cudalayer::test {
namespace {

std::string key_header(const std::string& kind) { return "-----BEGIN " + kind + "PRIVATE KEY-----"; }

TEST(Logins, APasswordOrATokenIsFoundAndTakenOut) {
    for (const std::string login :
         {"bob:sesame", "sesame", "sesame:", ":sesame", "sesame:x-oauth-basic", "${USER}:sesame",
          "bob@corp.example:sesame", "bob:se/sa#me", "bob:it's", "__token__:pypi-sesame"}) {
        const auto text = "a = 1\nurl = \"https://" + login + "@host.example/simple\"\n";
        const auto found = urls_with_logins(text);
        ASSERT_EQ(found.size(), 1) << login;
        EXPECT_EQ(found[0].line, 2);
        EXPECT_EQ(found[0].url, "https://host.example/simple");
        EXPECT_EQ(without_logins(text), "a = 1\nurl = \"https://host.example/simple\"\n");
    }
}

TEST(Logins, AnySchemeMayHoldAPassword) {
    EXPECT_EQ(without_logins("postgresql://bob:sesame@db/x GIT+HTTPS://sesame@host/a.git@v1"),
              "postgresql://db/x GIT+HTTPS://host/a.git@v1");
}

TEST(Logins, ATokenBehindTheHostIsFoundWhereItsPlaceIsKnown) {
    EXPECT_EQ(without_logins("https://dl.cloudsmith.io/sesame/a/b https://host/a.whl?token=sesame&x=1"),
              "https://dl.cloudsmith.io//a/b https://host/a.whl?token=&x=1");
    EXPECT_EQ(without_logins("https://bob:sesame@host/a.whl?token=sesame"), "https://host/a.whl?token=");
    EXPECT_THAT(urls_with_logins("https://dl.cloudsmith.io/public/a https://host/?token=${TOKEN}"), testing::IsEmpty());
}

TEST(Logins, VariablesUsersAndRevisionsAreNone) {
    for (const auto* text :
         {"https://${LOGIN}@host/", "https://bob:${PASSWORD}@host/", "https://$USER:$PASSWORD@host/",
          "https://{env:USER}:{env:PASSWORD}@host/", "https://bob:****@host/", "https://<user>:<password>@host/",
          "https://oauth2accesstoken@host/", "git+ssh://deploy@host/a.git@v1", "git+https://host:8443/a.git@v1",
          "git+ssh://git@host:team/a.git", "https://host/@scope/a", "http://[::1]:80/a@b", "http://host:${PORT}/a@b",
          "['https://host','bob@corp.example']", "https://host bob@corp.example",
          "postgresql://postgres:postgres@localhost/test", "https://acme@host/acme/_git/a", "://", "a://@"})
        EXPECT_THAT(urls_with_logins(text), testing::IsEmpty()) << text;
}

TEST(PrivateKeys, AreKnownByTheirHeader) {
    const std::string material(64, 'Q');
    for (const auto& text :
         Strings{key_header("") + "\nmade up\n", "\r\n" + key_header("OPENSSH ") + "\r\nmade up",
                 "-----BEGIN PGP PRIVATE KEY BLOCK-----\n", "PuTTY-User-Key-File-3: ssh-rsa\n",
                 "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----\n" + key_header("EC ") + "\n",
                 R"({"private_key": ")" + key_header("") + R"(\nmade up\n"})",
                 "tls.key: |\n  " + key_header("RSA ") + "\n  " + material + "\n",
                 "client-key-data: " + base64_encode(key_header("RSA ") + "\n" + material),
                 "# created: 2027\n# public key: age1x\nAGE-SECRET-KEY-1ABC\n"})
        EXPECT_TRUE(holds_private_key(text)) << text;
}

TEST(PrivateKeys, PublicKeysAndCodeThatNamesAHeaderAreNone) {
    const std::string material(64, 'Q');
    for (const auto& text :
         Strings{"", "-----BEGIN PUBLIC KEY-----\n" + material, "-----BEGIN CERTIFICATE-----\n" + material,
                 "START = \"" + key_header("RSA ") + "\"\n", "Paste this:\n\n" + key_header("") + "\n...\n",
                 "ca.crt: " + base64_encode("-----BEGIN CERTIFICATE-----\n" + material),
                 "-----BEGIN " + material + " PRIVATE KEY"})
        EXPECT_FALSE(holds_private_key(text)) << text;
}

TEST(SecretVariables, AreKnownByNameOrByValue) {
    for (const auto* name : {"HF_TOKEN", "PGPASSWORD", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "db.pass"})
        EXPECT_TRUE(looks_like_secret(name, "sesame")) << name;
    EXPECT_TRUE(looks_like_secret("HUB", "hf_" + std::string(34, 'a')));
    EXPECT_TRUE(looks_like_secret("DATABASE_URL", "postgresql://bob:sesame@db/x"));
}

TEST(SecretVariables, SwitchesAndPlacesAreNone) {
    for (const auto* name : {"TOKENIZERS_PARALLELISM", "MAX_TOKENS", "HF_TOKEN_PATH", "KEYRING", "PATH", "AUTHOR"})
        EXPECT_FALSE(looks_like_secret(name, "plain")) << name;
    EXPECT_FALSE(looks_like_secret("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"));
    EXPECT_FALSE(looks_like_secret("HF_TOKEN", ""));
}

}  // namespace
}  // namespace cudalayer::test

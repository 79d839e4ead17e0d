import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.language.secrets import mask_secrets

FILLER = "aB3dE6gH9" * 5
KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
CREDENTIALS = [
    "sk-" + "proj-" + FILLER,
    "sk_" + "live_" + FILLER,
    "ghp" + "_" + FILLER,
    "xox" + "b-1234-" + FILLER,
    "AK" + "IA" + "A1B2" * 4,
    "syt" + "_Ym90_" + FILLER[:20] + "_0aB1cD",
    "AI" + "za" + FILLER,
    "123456789" + ":AA" + FILLER,
    ".".join(["ey" + "J" + FILLER, FILLER, FILLER]),
    f"{KEY_HEADER}\n{FILLER}\nab==\n{KEY_HEADER.replace('BEGIN', 'END')}",
    f"{KEY_HEADER}\n{FILLER}\n{FILLER}",
]
FRAMES = [
    "postgres://app:{}@db.example/main",
    "curl -H 'Authorization: Bearer {}' localhost",
    "DB_PASSWORD={}",
    "STRIPE_KEY={}",
    '{{"api_key": "{}", "n": 1}}',
    "?password={0}&token={0}&page=2",
    "token: <password={}",
    "the wifi password is {}.",
    "The password for the staging box is now `{}`",
    "I changed the password to {}",
    "mysql --password {} shop",
    "password is ```{}```",
    "password: ```\n{}\n```",
    "the password is:\n```text\n{}\n```",
    "password:\n{}\nuser: bo",
    "API key:\r\n  {}",
    "log in as bo with password {} and tell me",
    "curl -s \\\n  -u admin:{} localhost",
    "curl --user 'admin:{}' localhost",
    "mysql -u root -p{} shop",
    "mysqldump -p'{}' shop",
    "password is “{}”",
    "la contraseña es {}",
    "密码是{}。",
]


@pytest.mark.parametrize("credential", CREDENTIALS, ids=range(len(CREDENTIALS)))
def test_a_credential_of_a_known_shape_is_masked_anywhere(credential):
    assert mask_secrets(f"try {credential} for now") == "try [secret] for now"


@pytest.mark.parametrize("frame", FRAMES)
def test_a_value_introduced_as_a_credential_is_masked(frame):
    assert mask_secrets(frame.format("tiger" + "42Lily")) == frame.format("[secret]")


@pytest.mark.parametrize(("quote", "value"), [('"', "it's-4-me"), ("'", 'say "4" twice'), ("```", "a`b4")])
def test_a_quoted_password_runs_to_the_quote_that_opened_it(quote, value):
    assert mask_secrets(f"password={quote}{value}{quote} ok") == f"password={quote}[secret]{quote} ok"


def test_a_password_that_is_a_plain_word_is_masked_when_it_ends_the_clause():
    assert mask_secrets("My password is swordfish.") == "My password is [secret]."


@pytest.mark.parametrize(
    "text",
    [
        "the password is wrong",
        "The password is incorrect.",
        "the password is expired, ask Bo",
        "my password is 12 characters long",
        "fixed in " + "9fceb02d" * 5,
        "id 123e4567-e89b-12d3-a456-426614174000",
        "password = os.environ['DB']",
        "PASSWORD=${DB_PASSWORD}",
        "max_tokens=4096",
        "To reset your password:\n1. Open settings",
        "Enter your password:\nThanks",
        "change the password:\n```\npasswd bo2\n```",
        "password:\nuser_name: bo",
        "we store the password sha256 hashed",
        "I typed the password 3times",
        "see the password PROJ-1234 ticket",
        "the password manager 1Password",
        "docker run -u 1000:1000 -p8080:80 mysql -p3306:3306",
        "curl localhost | docker run -u www:www app",
        "curl -u admin:$PASSWORD localhost",
        "mysql -u root -p shop --port 3306",
        "find /var/lib/mysql -print",
        "mat_mul_with_a_rather_long_function_name",
        "the secret is patience",
        "the bearer of bad news",
        "http://localhost:8080/a@b",
        "pip install sk-learn-extra-long-package-name",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert mask_secrets(text) == text


PIECES = [
    *CREDENTIALS,
    "password",
    "token",
    "=",
    ": ",
    " is ",
    '"',
    " ",
    "&",
    "x9Yz",
    "://a:",
    "@h",
    "Bearer ",
    "```",
    "\n",
    "curl -u a:",
    "mysql -p",
    ".",
]


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_masking_twice_changes_nothing(text):
    masked = mask_secrets(text)
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "SORT_KEY: createdAt",
        "The design token is blue-500-dark",
        "PARTITION_KEY=tenant_id, CACHE_KEY='user:profile:42'",
        "ROUTING_KEY = orders.created.eu and the lexer's next token is END_OF_FILE",
        "token: --color-primary-600",
    ],
)
def test_a_key_or_token_that_is_a_name_is_stored_as_typed(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize(
    "frame", ["API_KEY: {}", "the access token is {}", "APP_SECRET={}", "SLACK_BOT_TOKEN={}", "password: {}"]
)
def test_a_name_is_masked_where_it_can_only_be_a_credential(frame):
    assert mask_secrets(frame.format("blue-500-dark")) == frame.format("[secret]")

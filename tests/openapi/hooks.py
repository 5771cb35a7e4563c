"""Helps schemathesis reach the handlers, and lists the rules that no schema can state.

No check, operation or phase is off. A finding is excused only for the input that a rule below
describes, and only when the server's answer names that rule.
"""

import datetime
import re
import zlib
from urllib.parse import parse_qs

import schemathesis
from schemathesis.core.failures import AcceptedNegativeData
from schemathesis.openapi.checks import RejectedPositiveData

# Both are made by conformance.py.
OWN_KEY = "schemathesis-itself"
LASTING_CODE = "menu"
PLAIN_URL = "https://example.com/page"
PLAIN_DOMAIN = "spam.example"
PLAIN_RANGE = "192.0.2.0/24"


@schemathesis.hook
def before_call(context, case, kwargs):
    # Were it to revoke or rotate its own key, every later answer would be a passing 401.
    if case.path_parameters.get("name") == OWN_KEY:
        case.path_parameters["name"] = "another"
    if (
        case.path == "/api/links/{code}"
        and case.path_parameters.get("code") == LASTING_CODE
    ):
        case.path_parameters["code"] = "another"
    # Random text is seldom a URL, a domain, a range or a name, and its refusal hides all other
    # fields. So about three values in four are replaced.
    plain = {"url": PLAIN_URL, "domain": PLAIN_DOMAIN, "tier": "bulk"}
    plain |= {"range": PLAIN_RANGE, "owner": OWN_KEY, "to": OWN_KEY}
    if case.path.startswith(("/api/reports", "/api/takedowns")):
        plain["code"] = LASTING_CODE
    if case.meta.generation.mode.is_positive:
        plain |= {"expires_at": "2999-01-01", "expires_in": "7d"}
    for fields in (case.body, case.path_parameters):
        for name, value in plain.items():
            drawn = fields.get(name) if isinstance(fields, dict) else None
            if isinstance(drawn, str) and zlib.crc32(drawn.encode()) % 4 != 0:
                fields[name] = value


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if isinstance(failure, RejectedPositiveData) and response.status_code == 400:
        return not is_refused_beyond_schema(sent(case, response), response.json())
    # Like a 404, which the check allows, a 410 is about the link and not the request.
    if isinstance(failure, RejectedPositiveData) and response.status_code == 410:
        return case.path != "/{code}"
    if isinstance(failure, AcceptedNegativeData):
        return not has_tags_that_shrink_to_fit(sent(case, response))
    return True


def sent(case, response):
    if case.media_type == "application/x-www-form-urlencoded":
        form = parse_qs(response.request.body or "")
        return {name: values[-1] for name, values in form.items()}
    return case.path_parameters | (case.body if isinstance(case.body, dict) else {})


def is_refused_beyond_schema(fields, refusal):
    error, message = refusal["error"], refusal["message"]
    # A rule has a URL too, and its conditions go by the standards' lists and by the settings.
    if re.match(r"rule \d+: |`rules` must be JSON", message):
        return bool(fields["rules"])
    if message.startswith("`password` has a line break"):
        return not fields["password"].isprintable()
    if message.startswith("`starts_at`"):
        is_far = not 1970 < int(fields["starts_at"][:4]) < 9999
        return is_far or "after the expiry" in message
    # The WHATWG URL parser decides, with IDNA's tables and the `schemes` setting.
    if error == "invalid_url":
        return fields.get("url") != PLAIN_URL
    # So it does for a domain, with the public suffix list.
    if re.search(r"is (not a domain|a range|an ending)|has a wildcard", message):
        return fields["domain"] != PLAIN_DOMAIN
    # JSON Schema has formats for addresses, but none for ranges.
    if message.startswith("a ban takes"):
        return fields["range"] != PLAIN_RANGE
    # Whether a link has a source is the store's to say.
    if re.match(r"that link('s network| was made with a key)", message):
        return fields["same_source"]
    # The patterns are exact for ASCII. Beyond it, the rules go by Unicode's properties and by bytes.
    if error == "invalid_code":
        return not fields["code"].isascii()
    if message.startswith("a key's name"):
        return not fields["name"].isascii()
    # `admin` is older than `role`, and a client that sends both must agree with itself.
    if message.startswith("`admin` is true"):
        return fields["role"] != "admin"
    # Which owners and domains there are is the store's to say.
    if re.match("the new owner (must be|is held to)", message):
        return fields.get("owner", fields.get("to")) != OWN_KEY
    if re.match(r"the domain \S+ has not been added", message):
        return True
    # A schema can't tie a query to a body.
    if message.startswith("`domain` goes only with `code`"):
        return fields.get("code") is None
    # Nor can it compare two dates.
    if re.match(r"`from`, \S+ is after `to`", message):
        return True
    # IDNA's tables decide what a host is.
    if message.startswith(("a domain is a name such as", "`domains`, or one of them")):
        hosts = fields.get("domains") or [fields.get("host", fields.get("domain"))]
        return any(host != PLAIN_DOMAIN for host in hosts)
    if message.startswith("an admin runs the whole site"):
        return fields["domains"] is not None
    # The tiers come from the settings, which the document doesn't show to strangers.
    if message.startswith("there is no such tier"):
        return fields["tier"] not in ("standard", "bulk", "unlimited")
    # Whether a QR code scans depends on both colours, and on the short URL's length.
    if re.search(r"would not scan everywhere|for this code to scan", message):
        return True
    # A schema has no clock, and can't work out whether an offset carries a time past 9999.
    if message.startswith("`expires_at`"):
        this_year = datetime.datetime.now(datetime.UTC).year
        return not this_year < int(fields["expires_at"][:4]) < 9999
    # Nor can it add up a duration, which must be a second or more and fit in 64 bits.
    if message.startswith("`expires_in`"):
        return not re.fullmatch(r"[1-9][0-9]{0,8}[smhdw]", fields["expires_in"])
    return False


def has_tags_that_shrink_to_fit(fields):
    """The bounds apply once tags are trimmed, and the empty and repeated ones dropped."""
    tags = fields.get("tags")
    if isinstance(tags, str):
        tags = tags.split(",")
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        return False

    def fit(tags):
        return len(tags) <= 16 and all(len(tag) <= 64 for tag in tags)

    return not fit(tags) and fit({tag.strip() for tag in tags} - {""})

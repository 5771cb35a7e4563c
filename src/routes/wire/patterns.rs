//! What a schema can say of the rules for text. Each pattern passes any character beyond ASCII,
//! where the rules need Unicode's tables and few validators have them.

macro_rules! code_part {
    () => {
        r"[^\x00-\x2c./:-@\x5b-\x5e`\x7b-\x7f]+"
    };
}

/// Letters, digits, `-` and `_`, with a single `.` or `/` between them.
pub const CODE: &str = concat!("^", code_part!(), "([./]", code_part!(), ")*$");

/// The server's own paths, in any letter case. The list never grows.
pub const RESERVED_CODE: &str = concat!(
    r"^(-|[Aa][Pp][Ii]|[Aa][Dd][Mm][Ii][Nn]|[Hh][Ee][Aa][Ll][Tt][Hh][Zz]|[Rr][Ee][Aa][Dd][Yy][Zz]",
    r"|[Rr][Oo][Bb][Oo][Tt][Ss]\.[Tt][Xx][Tt]|[Ff][Aa][Vv][Ii][Cc][Oo][Nn]\.[Ii][Cc][Oo]",
    r"|[Yy][Oo][Uu][Rr][Ll][Ss]-[Aa][Pp][Ii]\.[Pp][Hh][Pp])(/|$)",
);

/// A letter or digit, then also `-`, `_`, `.`, `@` and spaces, but no space at the end.
pub const KEY_NAME: &str =
    concat!(r"^[^\x00-/:-@\x5b-`\x7b-\x7f]", r"( *[^\x00-\x2c/:-?\x5b-\x5e`\x7b-\x7f])*$",);

/// Numbers, each with one of `humantime`'s units.
pub const DURATION: &str = concat!(
    r"^(\s*[0-9]+(\.[0-9]+)?\s*(nanos|nsec|ns|usec|us|µs|millis|msec|ms|seconds?|secs?|s",
    r"|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|wks?|w|months?|M|years?|yrs?|y))+\s*$",
);

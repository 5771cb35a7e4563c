//! Roles, people who sign in through a proxy, and what passes between them.

mod people;
mod roles;

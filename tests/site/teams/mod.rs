//! Roles, people who sign in through a proxy, and what passes between them.

mod giving;
mod go;
mod held;
mod people;
mod roles;

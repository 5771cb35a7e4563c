//! The commands, run as the real program against a real server.

mod abuse;
mod backup;
mod domains;
mod instances;
mod links;
mod site;
mod statistics;
mod transfer;
mod usage;

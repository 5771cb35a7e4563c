//! The routes, as their clients see them.

mod abuse;
mod bans;
mod blocking;
mod challenge;
mod countries;
mod detector;
mod domains;
mod finding;
mod floods;
mod forwarding;
mod keys;
mod limits;
mod links;
mod openapi;
mod passwords;
mod qr;
mod reports;
mod rules;
mod scheduling;
mod sharing;
mod shorten;
mod statistics;
mod takedowns;
mod transfer;
mod visits;
mod yourls;

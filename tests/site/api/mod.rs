//! The routes, as their clients see them.

mod abuse;
mod bans;
mod blocking;
mod challenge;
mod detector;
mod domains;
mod finding;
mod floods;
mod keys;
mod limits;
mod links;
mod openapi;
mod qr;
mod reports;
mod sharing;
mod shorten;
mod takedowns;
mod transfer;
mod visits;
mod yourls;

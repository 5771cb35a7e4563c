//! `/api/stats` and `/api/links/{code}/stats`.

use std::io::{self, Write};

use crate::clicks::Day;
use crate::link::LinkId;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::typed::{self, Content, Json, Output, Query, Reply, Shape};
use crate::routes::wire::{self, List};
use crate::shortener::{Inquiry, OTHER, Period, Problem, Statistics, Subject, WantedLists};
use crate::transfer::{Format, write_cell};

pub struct JsonOrCsv;

impl Output for JsonOrCsv {
    const CONTENT: &[Content] =
        &[Content::json(Shape::of::<wire::Statistics>()), Content::of_type("text/csv")];
}

pub fn show(
    exchange: &mut Exchange,
    Query(query): Query<wire::StatisticsQuery>,
) -> Reply<JsonOrCsv> {
    let [from, to] = query.days(exchange.time())?;
    let mut inquiry = Inquiry {
        subject: subject_of(exchange, &query)?,
        period: Period { compared_from: from, from, to },
        lists: WantedLists::ReferrersAndLinks,
        limit: query.limit.unwrap_or(wire::ROWS_DEFAULT),
    };
    let (is_csv, by) = (query.is_csv, query.by);
    drop(query);
    if !is_csv {
        let body = wire::Statistics::new([from, to], exchange.inquire(&inquiry)?);
        return typed::by_hand(exchange.send_json(200, &body));
    }
    if by == List::Links {
        return typed::by_hand(send_links(exchange, &inquiry));
    }
    inquiry.lists =
        if by == List::Referrers { WantedLists::Referrers } else { WantedLists::Nothing };
    inquiry.limit = usize::MAX;
    let report = exchange.inquire(&inquiry)?;
    typed::by_hand(send_csv(exchange, by, &inquiry, |body| write_list(by, &report, body)))
}

pub fn of_link(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Stats>> {
    let (shortener, now) = (exchange.shortener, exchange.time());
    let id = shortener.link_id(&exchange.caller, &exchange.parameter)?;
    let report = exchange.inquire(&Inquiry {
        subject: Subject::Link(id),
        period: Period { compared_from: Day(0), from: Day(0), to: Day(i32::MAX) },
        lists: WantedLists::Referrers,
        limit: wire::ROWS_DEFAULT,
    })?;
    let link = shortener.link_with_id(&exchange.caller, id).ok_or_else(Problem::no_such_link)?;
    let body = wire::Stats::new((link.link.clicks, link.link.created_at), &report, now);
    drop((link, report));
    typed::json(exchange, 200, &body)
}

/// Another's link is as good as missing.
pub fn subject_of(exchange: &Exchange, query: &wire::StatisticsQuery) -> Result<Subject, Problem> {
    let filter = query.filter();
    let Some(code) = &query.code else { return Ok(Subject::Links(filter.shortened())) };
    let id = exchange.shortener.link_id(&exchange.caller, &exchange.name_sent(code)?)?;
    Ok(match query.tag.is_some() || query.owner.is_some() {
        true => Subject::LinkIf(id, filter.shortened()),
        false => Subject::Link(id),
    })
}

fn send_csv(
    exchange: &mut Exchange,
    by: List,
    inquiry: &Inquiry,
    write_rows: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Answer {
    let Period { from, to, .. } = inquiry.period;
    let disposition = format!("attachment; filename=\"{}_{from}_{to}.csv\"", by.name());
    exchange.response.header("Content-Disposition", disposition);
    exchange.send_with(200, Format::Csv.content_type(), |body| {
        let heading = ["date", "code,domain", "host", "country", "device", "browser"][by as usize];
        write!(body, "{heading},clicks\r\n").and_then(|()| write_rows(body))
    })
}

fn write_list(by: List, report: &Statistics, body: &mut dyn Write) -> io::Result<()> {
    let lists = &report.breakdowns;
    let ranking = match by {
        List::Referrers => &lists.referrers,
        List::Countries => &lists.countries,
        List::Devices => &lists.devices,
        List::Browsers => &lists.browsers,
        List::Days | List::Links => {
            return report
                .days
                .iter()
                .try_for_each(|(day, clicks)| write!(body, "{day},{clicks}\r\n"));
        }
    };
    ranking.rows().try_for_each(|(name, clicks)| write_row(&[name], clicks, body))
}

/// A batch at a time, so that a million links need no more memory than a few.
fn send_links(exchange: &mut Exchange, inquiry: &Inquiry) -> Answer {
    let shortener = exchange.shortener;
    let write_batch = |ranked: Vec<(LinkId, u64)>, body: &mut dyn Write| {
        ranked.into_iter().try_for_each(|(id, clicks)| match shortener.link_clicks((id, clicks)) {
            Some(link) => write_row(&[Some(&link.code), link.host.as_deref()], clicks, body),
            None => write_row(&[Some(OTHER), None], clicks, body),
        })
    };
    exchange.take_survey_turn()?;
    let (ranked, mut next) = shortener.rank_links(&exchange.caller, inquiry, LinkId(0))?;
    send_csv(exchange, List::Links, inquiry, |body| write_batch(ranked, body))?;
    exchange.send_more(|exchange| {
        while let Some(from) = next {
            exchange.pass_survey_turn()?;
            let ranked;
            (ranked, next) =
                shortener.rank_links(&exchange.caller, inquiry, from).map_err(io::Error::other)?;
            write_batch(ranked, &mut exchange.response.resume())?;
        }
        Ok(())
    })
}

fn write_row(names: &[Option<&str>], clicks: u64, body: &mut dyn Write) -> io::Result<()> {
    for name in names {
        write_cell(name.unwrap_or_default(), body)?;
        body.write_all(b",")?;
    }
    write!(body, "{clicks}\r\n")
}

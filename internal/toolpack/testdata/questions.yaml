# Each plan must give exactly what its SQL gives, on shop.sql.
x-parts:
  - &customer {schema: public, relation: customer, as: c}
  - &invoice {schema: public, relation: invoice, as: i}
  - &product {schema: public, relation: product, as: p}
  - &line {schema: public, relation: line, as: l}
  - &id {column: id}
  - &total {column: total}
  - &theirs {op: "=", args: [{column: customer_id, of: i}, {column: id, of: c}]}
  - &count {fn: count}
  - &sum {fn: sum, args: [*total]}

revenue by country:
  sql: select c.country, sum(total) revenue from invoice i left join customer c on customer_id = c.id where invoice_date >= '2024-01-01' group by 1 order by 2 desc limit 3
  plan:
    from: *invoice
    joins: [{type: left, <<: *customer, on: *theirs}]
    select: [{column: country, of: c}, {<<: *sum, as: revenue}]
    where: {op: ">=", args: [{column: invoice_date}, {value: "2024-01-01"}]}
    group_by: [{column: country, of: c}]
    order_by: [{column: revenue, desc: true}]
    limit: 3
every column, paged:
  sql: select * from customer order by country desc nulls last, id limit 4 offset 3
  plan: {from: *customer, order_by: [{column: country, desc: true, nulls: last}, *id], limit: 4, offset: 3}
one value in select and group_by:
  sql: select date_trunc('month', paid_at), count(*) from invoice group by 1 order by 1
  plan:
    from: *invoice
    select: [{fn: date_trunc, args: [{value: month}, {column: paid_at}]}, *count]
    group_by: [{fn: date_trunc, args: [{value: month}, {column: paid_at, of: i}]}]
    order_by: [{fn: date_trunc, args: [{value: month}, {column: paid_at}]}]
one value with two types:
  sql: select id from invoice where id = '7' or country = '7' or total > '97' order by 1
  plan:
    from: *invoice
    select: [*id]
    where: {op: or, args: [{op: "=", args: [*id, {value: "7"}]}, {op: "=", args: [{column: country}, {value: "7"}]}, {op: ">", args: [*total, {value: "97"}]}]}
    order_by: [*id]
names of select in group_by and having:
  sql: select case when total > 50 then 'big' else 'small' end size, count(*) n from invoice group by 1 having count(*) > 1 order by -count(*), 1
  plan:
    from: *invoice
    select: [{case: [{when: {op: ">", args: [*total, {value: 50}]}, then: {value: big}}], else: {value: small}, as: size}, {<<: *count, as: n}]
    group_by: [{column: size}]
    having: {op: ">", args: [{column: n}, {value: 1}]}
    order_by: [{op: "-", args: [{column: n}]}, {column: size}]
literals' types:
  sql: >-
    select sum(case when quantity > 2 then 1 else 0 end) a, sum(quantity * 1.2) b, current_date - (current_date - 30) c,
    7 / 2 d, 7 / 2.0 e, 3000000000 + -1 f, 99999999999999999999 % 7 g, true h, null i, 'x' j, 1e2 k from line
  plan:
    from: *line
    select:
      - {fn: sum, args: [{case: [{when: {op: ">", args: [{column: quantity}, {value: 2}]}, then: {value: 1}}], else: {value: 0}}], as: a}
      - {fn: sum, args: [{op: "*", args: [{column: quantity}, {value: 1.2}]}], as: b}
      - {op: "-", args: [{fn: current_date}, {op: "-", args: [{fn: current_date}, {value: 30}]}], as: c}
      - {op: "/", args: [{value: 7}, {value: 2}], as: d}
      - {op: "/", args: [{value: 7}, {value: 2.0}], as: e}
      - {op: "+", args: [{value: 3000000000}, {value: -1}], as: f}
      - {op: "%", args: [{value: 99999999999999999999}, {value: 7}], as: g}
      - {value: true, as: h}
      - {value: null, as: i}
      - {value: x, as: j}
      - {value: 1e2, as: k}
in, of every form:
  sql: >-
    select id, id in (1, 2.0, 3000000000) a, tier in ('gold', 'basic') b, country not in ('NZ', null) c, false d, id in (referrer * 3, '4') e,
    id not in (select customer_id from invoice) f, name in ('Customer 1', 'a"\,b') g, 'NZ' in (country, name) h, true i from customer order by id
  plan:
    from: *customer
    select:
      - *id
      - {op: in, args: [*id, {value: 1}, {value: 2.0}, {value: 3000000000}], as: a}
      - {op: in, args: [{column: tier}, {value: [gold, basic]}], as: b}
      - {op: not in, args: [{column: country}, {value: NZ}, {value: null}], as: c}
      - {op: in, args: [{column: country}, {value: []}], as: d}
      - {op: in, args: [*id, {op: "*", args: [{column: referrer}, {value: 3}]}, {value: "4"}], as: e}
      - {op: not in, args: [*id, {query: {from: *invoice, select: [{column: customer_id}]}}], as: f}
      - {op: in, args: [{column: name}, {value: Customer 1}, {value: 'a"\,b'}], as: g}
      - {op: in, args: [{value: NZ}, {column: country}, {column: name}], as: h}
      - {op: not in, args: [*id, {value: []}], as: i}
    order_by: [*id]
nulls and patterns:
  sql: >-
    select country is distinct from 'NZ' a, referrer is not distinct from null b, nullif(country, 'DE') c, coalesce(country, '?') d,
    id not between 3 and 9 e, name like '%1_' f, name not ilike 'customer 1%' g, not country is null h, referrer is not null i,
    greatest(referrer, 2) j, 'x' is null k from customer order by id
  plan:
    from: *customer
    select:
      - {op: is distinct from, args: [{column: country}, {value: NZ}], as: a}
      - {op: is not distinct from, args: [{column: referrer}, {value: null}], as: b}
      - {fn: nullif, args: [{column: country}, {value: DE}], as: c}
      - {fn: coalesce, args: [{column: country}, {value: "?"}], as: d}
      - {op: not between, args: [*id, {value: 3}, {value: 9}], as: e}
      - {op: like, args: [{column: name}, {value: "%1_"}], as: f}
      - {op: not ilike, args: [{column: name}, {value: "customer 1%"}], as: g}
      - {op: not, args: [{op: is null, args: [{column: country}]}], as: h}
      - {op: is not null, args: [{column: referrer}], as: i}
      - {fn: greatest, args: [{column: referrer}, {value: 2}], as: j}
      - {op: is null, args: [{value: x}], as: k}
    order_by: [*id]
citext keeps its own rules:
  sql: >-
    select email = 'user2@example.COM' a, 'USER3@example.com' <> email b, email like 'user1%' c, email in ('user4@example.com', 'x') d,
    email between 'USER1' and 'user3' e, nullif(email, 'USER5@EXAMPLE.COM') f, coalesce(email, '') = 'user6@example.com' g,
    email is distinct from 'user8@example.com' h, email::text = 'user2@example.com' i, max(email) over (order by id) j,
    lag(email) over (order by id) = 'user2@example.com' k, email like 'us' || 'er%' l, mask_email(email) = 'us***' m, email = name n
    from customer order by id
  plan:
    from: *customer
    select:
      - {op: "=", args: [&email {column: email}, {value: user2@example.COM}], as: a}
      - {op: "<>", args: [{value: USER3@example.com}, *email], as: b}
      - {op: like, args: [*email, {value: user1%}], as: c}
      - {op: in, args: [*email, {value: user4@example.com}, {value: x}], as: d}
      - {op: between, args: [*email, {value: USER1}, {value: user3}], as: e}
      - {fn: nullif, args: [*email, {value: USER5@EXAMPLE.COM}], as: f}
      - {op: "=", args: [{fn: coalesce, args: [*email, {value: ""}]}, {value: user6@example.com}], as: g}
      - {op: is distinct from, args: [*email, {value: user8@example.com}], as: h}
      - {op: "=", args: [{cast: *email, to: text}, {value: user2@example.com}], as: i}
      - {fn: max, args: [*email], over: {order_by: [*id]}, as: j}
      - {op: "=", args: [{fn: lag, args: [*email], over: {order_by: [*id]}}, {value: user2@example.com}], as: k}
      - {op: like, args: [*email, {op: "||", args: [{value: us}, {value: er%}]}], as: l}
      - {op: "=", args: [{fn: public.mask_email, args: [*email]}, {value: "us***"}], as: m}
      - {op: "=", args: [*email, {column: name}], as: n}
    order_by: [*id]
citext through nested queries:
  sql: >-
    with e as (select email from customer union all select 'uSer2@example.com') select count(*) from e
    where email = 'user2@example.com' and email in (select email from customer) and (select min(email) from customer) = 'user10@example.com'
  plan:
    with: [{name: e, query: {from: *customer, select: [*email], combine: [{op: union all, query: {select: [{value: uSer2@example.com}]}}]}}]
    from: {relation: e}
    select: [*count]
    where:
      op: and
      args:
        - {op: "=", args: [*email, {value: user2@example.com}]}
        - {op: in, args: [*email, {query: {from: *customer, select: [*email]}}]}
        - {op: "=", args: [{query: {from: *customer, select: [{fn: min, args: [*email]}]}}, {value: user10@example.com}]}
another extension's operators, and a list of reals:
  sql: select 'home' @> shelf a, lower('X') || shelf b, shelf || 'y' = 'home.s1.y' c, weight in (0.1, 0.3) d from product order by id
  plan:
    from: *product
    select:
      - {op: "@>", args: [{value: home}, {column: shelf}], as: a}
      - {op: "||", args: [{fn: lower, args: [{value: X}]}, {column: shelf}], as: b}
      - {op: "=", args: [{op: "||", args: [{column: shelf}, {value: y}]}, {value: home.s1.y}], as: c}
      - {op: in, args: [{column: weight}, {value: [0.1, 0.3]}], as: d}
    order_by: [*id]
lists of numbers take the type that SQL gives them:
  sql: >-
    select weight in (0.1) a, abs(weight) in (0.1, 0.3) b, weight + weight not in (0.2, 0.6) c, weight in (1e50) d,
    abs(id) in (1.0, 2.5) e, id::real + 16777215::real in (16777217, 1) f, weight in (0.1, null) g,
    coalesce(nullif(id, id), weight) in (0.1, 0.3) h, case when id < 0 then id else abs(weight) end in (0.1, 0.3) i from product order by id
  plan:
    from: *product
    select:
      - {op: in, args: [&weight {column: weight}, {value: 0.1}], as: a}
      - {op: in, args: [{fn: abs, args: [*weight]}, {value: [0.1, 0.3]}], as: b}
      - {op: not in, args: [{op: +, args: [*weight, *weight]}, {value: 0.2}, {value: 0.6}], as: c}
      - {op: in, args: [*weight, {value: [1e50]}], as: d}
      - {op: in, args: [{fn: abs, args: [*id]}, {value: [1.0, 2.5]}], as: e}
      - {op: in, args: [{op: +, args: [{cast: *id, to: real}, {cast: {value: 16777215}, to: real}]}, {value: [16777217, 1]}], as: f}
      - {op: in, args: [*weight, {value: [0.1, null]}], as: g}
      - {op: in, args: [{fn: coalesce, args: [{cast: {value: null}, to: integer}, *weight]}, {value: [0.1, 0.3]}], as: h}
      - {op: in, args: [{case: [{when: {op: <, args: [*id, {value: 0}]}, then: *id}], else: {fn: abs, args: [*weight]}}, {value: [0.1, 0.3]}], as: i}
    order_by: [*id]
JSON and arrays:
  sql: >-
    select (profile ->> 'age')::int age, profile -> 'langs' -> 1 lang, profile @> '{"langs": ["l1"]}' a, tags @> '{t1,all}' b,
    profile -> 'langs' @> '["l0"]' c, jsonb_build_object('n', name, 'k', 1) d, concat(name, '!', id) e from customer order by id
  plan:
    from: *customer
    select:
      - {cast: {op: "->>", args: [{column: profile}, {value: age}]}, to: int, as: age}
      - {op: "->", args: [{column: profile}, {value: langs}, {value: 1}], as: lang}
      - {op: "@>", args: [{column: profile}, {value: {langs: [l1]}}], as: a}
      - {op: "@>", args: [{column: tags}, {value: [t1, all]}], as: b}
      - {op: "@>", args: [{op: "->", args: [{column: profile}, {value: langs}]}, {value: [l0]}], as: c}
      - {fn: jsonb_build_object, args: [{value: n}, {column: name}, {value: k}, {value: 1}], as: d}
      - {fn: concat, args: [{column: name}, {value: "!"}, *id], as: e}
    order_by: [*id]
casts, bytes and intervals:
  sql: select (price / 7)::numeric(6,2) a, weight::text, date '2024-01-31' + interval '1 month' column3 from product where code = '\x00000002'
  plan:
    from: *product
    select:
      - {cast: {op: "/", args: [{column: price}, {value: 7}]}, to: "numeric(6, 2)", as: a}
      - {cast: {column: weight}, to: text}
      - {op: "+", args: [{cast: {value: "2024-01-31"}, to: date}, {cast: {value: 1 month}, to: interval}]}
    where: {op: "=", args: [{column: code}, {value: '\x00000002'}]}
aggregates' clauses:
  sql: >-
    select country, count(distinct customer_id) a, sum(total) filter (where paid_at is null) b, percentile_cont(0.5) within group (order by total) c,
    mode() within group (order by customer_id desc) d, string_agg(id::text, '+' order by total desc) e from invoice group by 1 order by 1
  plan:
    from: *invoice
    select:
      - {column: country}
      - {fn: count, args: [{column: customer_id}], distinct: true, as: a}
      - {<<: *sum, filter: {op: is null, args: [{column: paid_at}]}, as: b}
      - {fn: percentile_cont, args: [{value: 0.5}], within_group: [*total], as: c}
      - {fn: mode, within_group: [{column: customer_id, desc: true}], as: d}
      - {fn: string_agg, args: [{cast: *id, to: text}, {value: "+"}], within_group: [{column: total, desc: true}], as: e}
    group_by: [{column: country}]
    order_by: [{column: country}]
windows and frames:
  sql: >-
    select sum(total) over (order by id rows between 2 preceding and 1 following) a, count(*) over (order by invoice_date range '12 days' preceding) b,
    last_value(id) over (partition by country order by id groups between current row and unbounded following) c, ntile(4) over (order by id) d,
    lead(total, 2, 0) over (order by id) e, count(*) over () f from invoice order by id
  plan:
    from: *invoice
    select:
      - {<<: *sum, over: {order_by: [*id], frame: {type: rows, start: {preceding: 2}, end: {following: 1}}}, as: a}
      - {fn: count, over: {order_by: [{column: invoice_date}], frame: {type: range, start: {preceding: 12 days}}}, as: b}
      - {fn: last_value, args: [*id], over: {partition_by: [{column: country}], order_by: [*id], frame: {type: groups, start: current row, end: unbounded following}}, as: c}
      - {fn: ntile, args: [{value: 4}], over: {order_by: [*id]}, as: d}
      - {fn: lead, args: [*total, {value: 2}, {value: 0}], over: {order_by: [*id]}, as: e}
      - {fn: count, over: {}, as: f}
    order_by: [*id]
the top two of each group:
  sql: select country, id from (select country, id, rank() over (partition by country order by total desc) r from invoice) q where r <= 2 order by 1, 2
  plan:
    from: {as: q, query: {from: *invoice, select: [{column: country}, *id, {fn: rank, over: {partition_by: [{column: country}], order_by: [{column: total, desc: true}]}, as: r}]}}
    select: [{column: country}, {column: id, of: q}]
    where: {op: "<=", args: [{column: r}, {value: 2}]}
    order_by: [{column: country}, *id]
above their own customer's average:
  sql: select id from invoice o where total > 1.1 * (select avg(total) from invoice i where i.customer_id = o.customer_id) order by id
  plan:
    from: {schema: public, relation: invoice}
    select: [*id]
    where:
      op: ">"
      args:
        - *total
        - {op: "*", args: [{value: 1.1}, {query: {from: *invoice, select: [{fn: avg, args: [*total]}], where: {op: "=", args: [{column: customer_id}, {column: customer_id, of: invoice}]}}}]}
    order_by: [*id]
exists and not exists:
  sql: >-
    select name from customer c where exists (select from invoice i where customer_id = c.id and tier <> 'gold')
    and not exists (select from invoice i where customer_id = c.id and total > 95) order by id
  plan:
    from: *customer
    select: [{column: name}]
    where:
      op: and
      args:
        - {op: exists, args: [{query: {from: *invoice, where: {op: and, args: [*theirs, {op: "!=", args: [{column: tier}, {value: gold}]}]}}}]}
        - {op: not exists, args: [{query: {from: *invoice, where: {op: and, args: [*theirs, {op: ">", args: [*total, {value: 95}]}]}}}]}
    order_by: [*id]
the best product, with a query that is read twice:
  sql: >-
    with sold as (select product_id, sum(quantity * price) revenue from line join product p on p.id = product_id group by 1),
    best as (select max(revenue) top from sold) select title, revenue from sold join product p on p.id = product_id cross join best where revenue = top
  plan:
    with:
      - name: sold
        query:
          from: *line
          joins: [&itsProduct {<<: *product, on: {op: "=", args: [{column: id, of: p}, {column: product_id}]}}]
          select: [{column: product_id}, {fn: sum, args: [{op: "*", args: [{column: quantity}, {column: price}]}], as: revenue}]
          group_by: [{column: product_id}]
      - {name: best, query: {from: {relation: sold}, select: [{fn: max, args: [{column: revenue}], as: top}]}}
    from: {relation: sold}
    joins: [*itsProduct, {type: cross, relation: best}]
    select: [{column: title}, {column: revenue}]
    where: {op: "=", args: [{column: revenue}, {column: top}]}
how many customers have how many invoices:
  sql: select n, count(*) from (select count(i.id) n from invoice i right join customer c on customer_id = c.id group by c.id) q group by n order by n
  plan:
    from: {query: {from: *invoice, joins: [{type: right, <<: *customer, on: *theirs}], select: [{fn: count, args: [{column: id, of: i}], as: n}], group_by: [{column: id, of: c}]}}
    select: [{column: n}, *count]
    group_by: [{column: n}]
    order_by: [{column: n}]
a full join of a table with itself:
  sql: select distinct c.tier, r.tier theirs from customer c full join customer r on r.id = c.referrer order by 1 nulls first, 2
  plan:
    from: *customer
    joins: [{type: full, <<: *customer, as: r, on: {op: "=", args: [{column: id, of: r}, {column: referrer, of: c}]}}]
    distinct: true
    select: [{column: tier, of: c}, {column: tier, of: r, as: theirs}]
    order_by: [{column: tier, nulls: first}, {column: theirs}]
set operations go in order:
  sql: >-
    ((select id from product union (select id from invoice order by id desc limit 3)) intersect select invoice_id from line)
    except select referrer from customer order by 1 desc limit 6
  plan:
    from: *product
    select: [*id]
    combine:
      - {op: union, query: {from: *invoice, select: [*id], order_by: [{column: id, desc: true}], limit: 3}}
      - {op: intersect, query: {from: *line, select: [{column: invoice_id}]}}
      - {op: except, query: {from: *customer, select: [{column: referrer}]}}
    order_by: [{column: id, desc: true}]
    limit: 6
a share of the whole, by year:
  sql: >-
    select date_part('year', invoice_date) y, round(100 * sum(total) / sum(sum(total)) over (), 1) as share from invoice
    where invoice_date between '2023-12-01' and '2024-03-31' group by 1 order by 1
  plan:
    from: *invoice
    select:
      - {fn: date_part, args: [{value: year}, {column: invoice_date}], as: y}
      - {fn: round, args: [{op: "/", args: [{op: "*", args: [{value: 100}, *sum]}, {fn: sum, args: [*sum], over: {}}]}, {value: 1}], as: share}
    where: {op: between, args: [{column: invoice_date}, {value: "2023-12-01"}, {value: "2024-03-31"}]}
    group_by: [{column: y}]
    order_by: [{column: y}]
a fraction widens nullif:
  sql: select 7 / nullif(quantity, 0.0) a, 7 / nullif(quantity, 0) b, 7 / nullif(quantity, 2::float8) c from line order by 1
  plan:
    from: *line
    select:
      - {op: "/", args: [{value: 7}, {fn: nullif, args: [{column: quantity}, {value: 0.0}]}], as: a}
      - {op: "/", args: [{value: 7}, {fn: nullif, args: [{column: quantity}, {value: 0}]}], as: b}
      - {op: "/", args: [{value: 7}, {fn: nullif, args: [{column: quantity}, {cast: {value: 2}, to: float}]}], as: c}
    order_by: [{column: a}]
odd names:
  sql: select "Id", id, "a ""b"".c" as "x""; --", "select" from "Odd ""one"".x"."My. ""Table""" where "?column?" = 'y'
  plan:
    from: {schema: 'Odd "one".x', relation: 'My. "Table"'}
    select: [{column: Id}, *id, {column: 'a "b".c', of: 'My. "Table"', as: 'x"; --'}, {column: select}]
    where: {op: "=", args: [{column: "?column?"}, {value: y}]}
a table with no columns:
  sql: select count(*) from "Odd ""one"".x".bare
  plan: {from: {schema: 'Odd "one".x', relation: bare}, select: [*count]}

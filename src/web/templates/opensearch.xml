<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ name }}</ShortName>
  <Description>Follow a short link by its code</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image width="16" height="16" type="image/x-icon">{{ start }}/favicon.ico</Image>
  <Url type="text/html" method="get" template="{{ start }}/-/go?q={searchTerms}"/>
</OpenSearchDescription>

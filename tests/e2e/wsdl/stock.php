<?php
// A SOAP-encoded service, which sends an object once and then refers to it. Usage: php -S HOST:PORT stock.php

const WSDL = <<<'XML'
<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:w="http://schemas.xmlsoap.org/wsdl/"
  xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:e="http://schemas.xmlsoap.org/soap/encoding/"
  xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:s="urn:stock" targetNamespace="urn:stock">
<types><x:schema targetNamespace="urn:stock">
  <x:complexType name="Owner"><x:all>
    <x:element name="name" type="x:string"/><x:element name="ssn" type="x:string"/>
    <x:element name="deputy" type="s:Owner" minOccurs="0"/>
  </x:all></x:complexType>
  <x:complexType name="Crate"><x:all>
    <x:element name="number" type="x:int"/><x:element name="owner" type="s:Owner"/>
  </x:all></x:complexType>
  <x:complexType name="Crates"><x:complexContent><x:restriction base="e:Array">
    <x:attribute ref="e:arrayType" w:arrayType="s:Crate[]"/>
  </x:restriction></x:complexContent></x:complexType>
</x:schema></types>
<message name="nothing"/>
<message name="crates"><part name="return" type="s:Crates"/></message>
<message name="any"><part name="value" type="x:anyType"/></message>
<message name="text"><part name="return" type="x:string"/></message>
<portType name="Stock">
  <operation name="crates"><input message="s:nothing"/><output message="s:crates"/></operation>
  <operation name="dump"><input message="s:any"/><output message="s:text"/></operation>
</portType>
<binding name="Stock" type="s:Stock">
  <soap:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>
  <operation name="crates">
    <soap:operation soapAction="crates"/>
    <input><soap:body use="encoded" namespace="urn:stock" encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"/></input>
    <output><soap:body use="encoded" namespace="urn:stock" encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"/></output>
  </operation>
  <operation name="dump">
    <soap:operation soapAction="dump"/>
    <input><soap:body use="encoded" namespace="urn:stock" encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"/></input>
    <output><soap:body use="encoded" namespace="urn:stock" encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"/></output>
  </operation>
</binding>
<service name="Stock"><port name="main" binding="s:Stock"><soap:address location="http://stock.example/"/></port></service>
</definitions>
XML;

function crates()
{
    $ada = (object) ['name' => 'ada', 'ssn' => '078-05-1120'];
    $bob = (object) ['name' => "bob\x0b", 'ssn' => '219-09-9999'];
    $bob->deputy = $bob;
    $crate = fn ($number, $owner) => (object) ['number' => $number, 'owner' => $owner];
    return [$crate(1, $ada), $crate(2, $bob), $crate(3, $ada)];
}

function dump($value)
{
    return json_encode($value);
}

if ($_SERVER['REQUEST_METHOD'] === 'GET') {
    echo str_replace('wsdl/soap/', $_GET['wsdl'] === '1.2' ? 'wsdl/soap12/' : 'wsdl/soap/', WSDL);
} else {
    $server = new SoapServer('data://text/xml;base64,' . base64_encode(WSDL), ['cache_wsdl' => WSDL_CACHE_NONE]);
    $server->addFunction(['crates', 'dump']);
    $server->handle();
}
